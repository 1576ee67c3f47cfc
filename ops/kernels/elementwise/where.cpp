// output = condition ? input : other, all three broadcasting.
#include "ops/kernels/elementwise/broadcast_gradient.hpp"

namespace opdiff::kernels::where {
namespace {

/// A null side is 0.
template <class Bits>
struct Choose {
  static constexpr Batching kBatching = packs_of<Bits>(1);
  Bits* output;
  const std::uint8_t* condition;
  const Bits *input, *other;

  bool takes(const Packing& packing) const {
    return packing.suits(output, 0) && packing.suits(condition, 1) && packing.suits(input, 2) &&
           packing.suits(other, 3);
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const auto chooses = load(condition, at, 1);
    const auto x = load_or(input, at, 2, 0), y = load_or(other, at, 3, 0);
    store(output, at, 0, [&](int i) { return chooses[i] != 0 ? x[i] : y[i]; });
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

/// A Tensor with no address stands for zeros.
void choose(const Context& context, const Tensor& output, const Tensor& condition, const Tensor& input,
            const Tensor& other) {
  const Sizes& shape = condition.shape;
  visit_bits(output.dtype, [&]<class Bits>() {
    for_each(context,
             walk(shape, {contiguous_strides(shape), condition.strides, input.expand(shape).strides,
                          other.expand(shape).strides}),
             Choose<Bits>{output.data<Bits>(), condition.data<std::uint8_t>(), input.data<Bits>(), other.data<Bits>()});
  });
}

void forward(const Context& context) {
  const Tensor condition = full_condition(context);
  choose(context, context.output("output", condition.shape), condition, context.input("input"), context.input("other"));
}

void backward(const Context& context) {
  const Tensor condition = full_condition(context);
  const Tensor upstream = context.grad_output(condition.shape);
  for (const bool side : {false, true}) {  // The input's gradient may take the place of the upstream one.
    const char* name = side ? "input" : "other";
    if (!context.wants_grad(name)) continue;
    const Tensor gradient = context.gradient(name);
    if (gradient.count() == upstream.count()) {
      choose(context, gradient, condition, side ? upstream : Tensor{}, side ? Tensor{} : upstream);
      continue;
    }
    visit_float(upstream.dtype, [&]<class T>() {
      const Chosen<T> term{upstream.data<T>(), condition.data<std::uint8_t>(), side};
      broadcast_gradient<T>(context, gradient, term, upstream, condition);
    });
  }
}

const Registration kWhere("where", forward, backward, Mixing::kPromotion);

}  // namespace
}  // namespace opdiff::kernels::where
