// add, sub, mul, div, pow and maximum, broadcasting. They share their kernels: every thread takes the same branch.
#include "ops/kernels/elementwise/binary.hpp"
#include "ops/kernels/elementwise/broadcast_gradient.hpp"

namespace opdiff::kernels::binary {
namespace {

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

const Registration kAdd("add", forward, backward, Mixing::kPromotion);
const Registration kSub("sub", forward, backward, Mixing::kPromotion);
const Registration kMul("mul", forward, backward, Mixing::kPromotion);
const Registration kDiv("div", forward, backward, Mixing::kPromotion);
const Registration kPow("pow", forward, backward, Mixing::kPromotion);
const Registration kMaximum("maximum", forward, backward, Mixing::kPromotion);

}  // namespace
}  // namespace opdiff::kernels::binary
