// softmax and log_softmax. Their gradients read the stored output.
#include "ops/kernels/softmax.hpp"

#include "ops/kernels/exponentials.hpp"

namespace opdiff::kernels {
namespace {

template <class T>
struct Softmax : Exponentials<T> {
  using State = ExponentialSum<T>;
  static constexpr auto kTermPaces = paces_for<T>({Offsets<2>{1, 1}});
  static constexpr Batching kBatching = packs_of<T>(4);
  const T* input;
  T* output;
  bool logarithm;

  bool takes(const Packing& packing) const { return packing.suits(input, 0) && packing.suits(output, 1); }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    sum.template include_all<kStepsIn<At>>(load(input, at, 0));
  }
  bool add_line(auto lanes, State& sum, const Offsets<2>& at, Index count) const {
    return sum.include_line(lanes, input + at[0], count);
  }
  OPDIFF_HD void finish(State& sum, const Offsets<2>& /*row*/) const {
    sum.total = logarithm ? std::log(sum.denominator()) : 1 / sum.denominator();
  }
  template <class At>
  OPDIFF_HD void apply(const State& sum, const At& at) const {
    const auto x = load(input, at, 0);
    if (logarithm) return store(output, at, 1, [&](int i) { return (x[i] - sum.top) - sum.total; });
    store(output, at, 1, [&](int i) OPDIFF_INLINE { return exp_of_difference<T>(x[i], sum.top) * sum.total; });
  }
};

template <class T>
struct SoftmaxGradient : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  static constexpr auto kTermPaces = paces_for<T>({Offsets<2>{1, 1}});
  static constexpr Batching kBatching = packs_of<T>(2);
  const T* upstream;
  const T* output;
  T* grad_input;  ///< Laid out as the output is.
  bool logarithm;

  bool takes(const Packing& packing) const {
    return packing.suits(upstream, 0) && packing.suits(output, 1) && packing.suits(grad_input, 1);
  }
  template <class At>
  OPDIFF_HD void add(State& sum, const At& at) const {
    const auto g = load(upstream, at, 0);
    if (logarithm) return unrolled<kStepsIn<At>>([&](int i) { sum[0] += g[i]; });
    const auto y = load(output, at, 1);
    unrolled<kStepsIn<At>>([&](int i) { sum[0] += g[i] * y[i]; });
  }
  OPDIFF_HD void finish(State& /*sum*/, const Offsets<2>& /*row*/) const {}
  template <class At>
  OPDIFF_HD void apply(const State& sum, const At& at) const {
    const auto g = load(upstream, at, 0), y = load(output, at, 1);
    if (logarithm) return store(grad_input, at, 1, [&](int i) OPDIFF_INLINE { return g[i] - std::exp(y[i]) * sum[0]; });
    store(grad_input, at, 1, [&](int i) { return y[i] * (g[i] - sum[0]); });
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
  const bool logarithm = context.op() == "log_softmax";
  if (input.count() == 0) return;
  if constexpr (executor::kIsGpu) {
    if (axes == Sizes{input.rank() - 1} && softmax_of_dense_rows(context, output, input, logarithm)) return;
  }
  visit_float(input.dtype, [&]<class T>() {
    reduce(context, input.shape, axes, {input.strides, output.strides},
           Softmax<T>{{}, input.data<T>(), output.data<T>(), logarithm}, kExpCost);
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
