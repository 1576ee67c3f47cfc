// add, sub, mul, div, pow and maximum, broadcasting. They share their kernels: every thread takes the same branch.
#include "ops/kernels/broadcast_gradient.hpp"
#include "ops/kernels/core/math.hpp"

namespace opdiff::kernels {
namespace {

enum class Kind : std::uint8_t { kAdd, kMul, kDiv, kTruncDiv, kFloorDiv, kPow, kMaximum };

template <class A>
struct Operation {
  static constexpr int kModes = static_cast<int>(Kind::kMaximum) + 1;
  OPDIFF_HD int mode() const { return static_cast<int>(kind); }

  Kind kind;
  A alpha;  ///< The factor of the second operand of a sum.

  OPDIFF_HD A operator()(A a, A b) const {
    if (kind == Kind::kAdd) return a + alpha * b;
    if (kind == Kind::kMul) return a * b;
    if (kind == Kind::kMaximum) return a < b || std::isnan(b) ? b : a;
    if (kind == Kind::kPow) return power(a, b);
    if (kind == Kind::kDiv) return a / b;
    return kind == Kind::kTruncDiv ? std::trunc(a / b) : std::floor(a / b);
  }

  OPDIFF_HD A gradient(bool of_first, A a, A b, A upstream) const {
    if (kind == Kind::kAdd) return of_first ? upstream : alpha * upstream;
    if (kind == Kind::kMul) return upstream * (of_first ? b : a);
    if (kind == Kind::kDiv) return of_first ? upstream / b : -upstream * (a / b / b);
    if (kind == Kind::kPow) return of_first ? base_gradient(a, b, upstream) : exponent_gradient(a, b, upstream);
    if (kind != Kind::kMaximum || (of_first ? a < b : b < a)) return 0;
    return a == b ? upstream / 2 : upstream;
  }

  // The exceptions are where the formula is 0 times infinity, though the function is flat.
  static OPDIFF_HD A base_gradient(A base, A exponent, A upstream) {
    return exponent == 0 ? 0 : upstream * (exponent * power(base, exponent - 1));
  }
  static OPDIFF_HD A exponent_gradient(A base, A exponent, A upstream) {
    return base == 0 && exponent >= 0 ? 0 : upstream * (power(base, exponent) * std::log(base));
  }
};

template <class T>
struct Term {
  Operation<Acc<T>> operation;
  bool of_first;
  const T *upstream, *a, *b;

  OPDIFF_HD Acc<T> operator()(const Offsets<4>& at) const {
    return operation.gradient(of_first, a[at[1]], b[at[2]], upstream[at[0]]);
  }
};

/// The gradients of the operands that were not stretched, in one pass. The other is null.
template <class T>
struct Gradients {
  static constexpr auto kPaces = paces_for<T>({Offsets<4>{1, 1, 1, 1}});
  static constexpr int kModes = Operation<Acc<T>>::kModes;
  OPDIFF_HD int mode() const { return operation.mode(); }
  static constexpr Batching kBatching = packs_of<T>(1);

  Operation<Acc<T>> operation;
  const T *upstream, *a, *b;
  T *grad_a, *grad_b;

  bool takes(const Packing& packing) const {
    return packing.suits(upstream, 0) && packing.suits(a, 1) && packing.suits(b, 2) && packing.suits(grad_a, 3) &&
           packing.suits(grad_b, 3);
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto g = load(upstream, at, 0), x = load(a, at, 1), y = load(b, at, 2);
    if (grad_a != nullptr)
      store(grad_a, at, 3, [&](int i) OPDIFF_INLINE { return operation.gradient(true, x[i], y[i], g[i]); });
    if (grad_b != nullptr)
      store(grad_b, at, 3, [&](int i) OPDIFF_INLINE { return operation.gradient(false, x[i], y[i], g[i]); });
  }
};

Kind division(const Context& context) {
  if (!context.has_attr("rounding_mode")) return Kind::kDiv;
  const std::string_view mode = context.text("rounding_mode");
  require(mode == "trunc" || mode == "floor", "rounding_mode must be trunc or floor");
  return mode == "trunc" ? Kind::kTruncDiv : Kind::kFloorDiv;
}

template <class A>
Operation<A> operation_of(const Context& context) {
  const std::string_view op = context.op();
  if (op == "add" || op == "sub") return {Kind::kAdd, static_cast<A>(context.real("alpha") * (op == "add" ? 1 : -1))};
  if (op == "div") return {division(context), 1};
  if (op == "mul") return {Kind::kMul, 1};
  return {op == "pow" ? Kind::kPow : Kind::kMaximum, 1};
}

const char* second_name(const Context& context) { return context.op() == "pow" ? "exponent" : "other"; }

void forward(const Context& context) {
  const Tensor a = context.input("input");
  const Tensor b = context.input(second_name(context));
  const Tensor output = context.output("output", broadcast(a.shape, b.shape));
  visit_float(a.dtype, [&]<class T>() { map<T>(context, operation_of<Acc<T>>(context), output, a, b); });
}

void backward(const Context& context) {
  const Tensor a = context.input("input");
  const Tensor b = context.input(second_name(context));
  const Tensor upstream = context.grad_output(broadcast(a.shape, b.shape));
  const Sizes& shape = upstream.shape;
  visit_float(a.dtype, [&]<class T>() {
    Gradients<T> whole{operation_of<Acc<T>>(context), upstream.data<T>(), a.data<T>(), b.data<T>()};
    for (const bool first : {true, false}) {
      const char* name = first ? "input" : second_name(context);
      if (!context.wants_grad(name)) continue;
      const Tensor gradient = context.gradient(name);
      if (gradient.count() == upstream.count()) {
        (first ? whole.grad_a : whole.grad_b) = gradient.data<T>();
      } else {
        const Term<T> term{whole.operation, first, whole.upstream, whole.a, whole.b};
        broadcast_gradient<T>(context, gradient, term, upstream, a, b);
      }
    }
    if (whole.grad_a == nullptr && whole.grad_b == nullptr) return;
    for_each(
        context,
        walk(shape, {upstream.strides, a.expand(shape).strides, b.expand(shape).strides, contiguous_strides(shape)}),
        whole);
  });
}

const Registration kAdd("add", forward, backward);
const Registration kSub("sub", forward, backward);
const Registration kMul("mul", forward, backward);
const Registration kDiv("div", forward, backward);
const Registration kPow("pow", forward, backward);
const Registration kMaximum("maximum", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
