// add, sub, mul, div, pow and maximum, broadcasting. They share their kernels: every thread takes the same branch.
#include "ops/kernels/broadcast_gradient.hpp"

namespace opdiff::kernels {
namespace {

enum class Kind : std::uint8_t { kAdd, kMul, kDiv, kTruncDiv, kFloorDiv, kPow, kMaximum };

template <class A>
struct Operation {
  static constexpr int kModes = static_cast<int>(Kind::kMaximum) + 1;
  int mode() const { return static_cast<int>(kind); }

  Kind kind;
  A alpha;  ///< The factor of the second operand of a sum.

  OPDIFF_HD A operator()(A a, A b) const {
    if (kind == Kind::kAdd) return a + alpha * b;
    if (kind == Kind::kMul) return a * b;
    if (kind == Kind::kMaximum) return a < b || std::isnan(b) ? b : a;
    if (kind == Kind::kPow) return std::pow(a, b);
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
    return exponent == 0 ? 0 : upstream * (exponent * std::pow(base, exponent - 1));
  }
  static OPDIFF_HD A exponent_gradient(A base, A exponent, A upstream) {
    return base == 0 && exponent >= 0 ? 0 : upstream * (std::pow(base, exponent) * std::log(base));
  }
};

template <class T>
struct Term {
  static constexpr int kModes = 2 * Operation<Acc<T>>::kModes;
  int mode() const { return choice; }

  int choice;  ///< Twice the Kind, and 1 more for the first operand.
  Acc<T> alpha;
  const T *upstream, *a, *b;

  OPDIFF_HD Acc<T> operator()(const Offsets<4>& at) const {
    const Operation<Acc<T>> operation{static_cast<Kind>(choice / 2), alpha};
    return operation.gradient(choice % 2 != 0, a[at[1]], b[at[2]], upstream[at[0]]);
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
  for (const bool first : {true, false}) {
    const char* name = first ? "input" : second_name(context);
    if (!context.wants_grad(name)) continue;
    visit_float(a.dtype, [&]<class T>() {
      const auto [kind, alpha] = operation_of<Acc<T>>(context);
      const Term<T> term{2 * static_cast<int>(kind) + (first ? 1 : 0), alpha, upstream.data<T>(), a.data<T>(),
                         b.data<T>()};
      broadcast_gradient<T>(context, context.gradient(name), term, upstream, a, b);
    });
  }
}

const Registration kAdd("add", forward, backward);
const Registration kSub("sub", forward, backward);
const Registration kMul("mul", forward, backward);
const Registration kDiv("div", forward, backward);
const Registration kPow("pow", forward, backward);
const Registration kMaximum("maximum", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
