// softmax and log_softmax. Their gradients read the stored output.
#include "ops/kernels/exponentials.hpp"

namespace opdiff::kernels {
namespace {

template <class T>
struct Softmax : Exponentials<Acc<T>> {
  using State = ExponentialSum<Acc<T>>;
  static constexpr auto kTermPaces = paces_for<T>({Offsets<2>{1, 1}});
  const T* input;
  T* output;
  bool logarithm;

  OPDIFF_HD void add(State& sum, const Offsets<2>& at) const { sum.include(input[at[0]], 1); }
  bool add_line(auto lanes, State& sum, const Offsets<2>& at, Index count) const {
    return sum.include_line(lanes, input + at[0], count);
  }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& /*row*/) const {
    sum.total = logarithm ? std::log(sum.denominator()) : sum.denominator();
  }
  OPDIFF_HD void apply(const State& sum, const Offsets<2>& at) const {
    const Acc<T> shifted = input[at[0]] - sum.top;
    output[at[1]] = T(logarithm ? shifted - sum.total : std::exp(shifted) / sum.total);
  }
};

template <class T>
struct SoftmaxGradient : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  static constexpr auto kTermPaces = paces_for<T>({Offsets<2>{1, 1}});
  const T* upstream;
  const T* output;
  T* grad_input;  ///< Laid out as the output is.
  bool logarithm;

  OPDIFF_HD void add(State& sum, const Offsets<2>& at) const {
    const Acc<T> g = upstream[at[0]];
    sum[0] += logarithm ? g : g * output[at[1]];
  }
  OPDIFF_HD void finish(State& /*sum*/, const Offsets<2>& /*row*/) const {}
  OPDIFF_HD void apply(const State& sum, const Offsets<2>& at) const {
    const Acc<T> g = upstream[at[0]];
    const Acc<T> y = output[at[1]];
    grad_input[at[1]] = T(logarithm ? g - std::exp(y) * sum[0] : y * (g - sum[0]));
  }
};

Sizes row_axes(const Context& context, const Tensor& input) {
  const Index axis = wrap_axis(context.integer("dim"), input.rank());
  return input.rank() == 0 ? Sizes{} : Sizes{axis};
}

void forward(const Context& context) {
  const Tensor input = context.input("input");
  const Sizes axes = row_axes(context, input);
  const Tensor output = context.output("output", input.shape);
  visit_float(input.dtype, [&]<class T>() {
    if (input.count() == 0) return;
    reduce(context, input.shape, axes, {input.strides, output.strides},
           Softmax<T>{{}, input.data<T>(), output.data<T>(), context.op() == "log_softmax"}, kExpCost);
  });
}

void backward(const Context& context) {
  const Tensor input = context.input("input");
  const Tensor upstream = context.grad_output(input.shape);
  const Tensor output = context.output("output", input.shape);
  const Tensor grad_input = context.gradient("input");
  if (input.count() == 0) return;
  visit_float(input.dtype, [&]<class T>() {
    reduce(context, input.shape, row_axes(context, input), {upstream.strides, output.strides},
           SoftmaxGradient<T>{
               {}, upstream.data<T>(), output.data<T>(), grad_input.data<T>(), context.op() == "log_softmax"},
           kExpCost);
  });
}

const Registration kSoftmax("softmax", forward, backward);
const Registration kLogSoftmax("log_softmax", forward, backward);

}  // namespace
}  // namespace opdiff::kernels
