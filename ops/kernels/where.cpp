// output = condition ? input : other, all three broadcasting.
#include "ops/kernels/broadcast_gradient.hpp"

namespace opdiff::kernels {
namespace {

template <class T>
struct Choose {
  T* output;
  const std::uint8_t* condition;
  const T *input, *other;

  OPDIFF_HD void operator()(const Offsets<4>& at) const {
    output[at[0]] = condition[at[1]] != 0 ? input[at[2]] : other[at[3]];
  }
};

template <class T>
struct Chosen {
  const T* upstream;
  const std::uint8_t* condition;
  bool side;

  OPDIFF_HD Acc<T> operator()(const Offsets<3>& at) const {
    return (condition[at[1]] != 0) == side ? static_cast<Acc<T>>(upstream[at[0]]) : 0;
  }
};

/// The condition, stretched to the output's shape.
Tensor full_condition(const Context& context) {
  const Tensor condition = context.any_input("condition");
  require(same(condition.dtype, plugin::kBool), "condition must be bool");
  const Sizes values = broadcast(context.input("input").shape, context.input("other").shape);
  return condition.expand(broadcast(condition.shape, values));
}

void forward(const Context& context) {
  const Tensor condition = full_condition(context);
  const Tensor input = context.input("input").expand(condition.shape);
  const Tensor other = context.input("other").expand(condition.shape);
  const Tensor output = context.output("output", condition.shape);
  visit_bits(output.dtype, [&]<class Bits>() {
    for_each(context, walk(output.shape, {output.strides, condition.strides, input.strides, other.strides}),
             Choose<Bits>{output.data<Bits>(), condition.data<std::uint8_t>(), input.data<Bits>(), other.data<Bits>()});
  });
}

void backward(const Context& context) {
  const Tensor condition = full_condition(context);
  const Tensor upstream = context.grad_output(condition.shape);
  for (const bool side : {true, false}) {
    const char* name = side ? "input" : "other";
    if (!context.wants_grad(name)) continue;
    visit_float(upstream.dtype, [&]<class T>() {
      const Chosen<T> term{upstream.data<T>(), condition.data<std::uint8_t>(), side};
      broadcast_gradient<T>(context, context.gradient(name), term, upstream, condition);
    });
  }
}

const Registration kWhere("where", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
