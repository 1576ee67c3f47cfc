// The drivers of the ops that reduce the axes in `dim`. They take the op as its running summary of a row:
//
//   template <class A>
//   struct Statistic {                            // An aggregate, which as made stands for no elements.
//     OPDIFF_HD void add(A x);
//     OPDIFF_HD void merge(const Statistic& more);
//     OPDIFF_HD A value() const;
//     OPDIFF_HD A gradient(A x, A upstream) const;  // Of one element, once the whole row is in.
//   };
#pragma once

#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/reductions/reduced_axes.hpp"

namespace opdiff::kernels {

template <class T, class Statistic>
struct Summarize {
  using State = Statistic;
  static constexpr Batching kBatching{1, 4};
  Statistic empty;
  const T* input;
  T* output;

  template <class At>
  OPDIFF_HD State start(const At& /*row*/) const {
    return empty;
  }
  template <class At>
  OPDIFF_HD void add(State& state, const At& at) const {
    const auto x = load(input, at, 0);
    unrolled<kStepsIn<At>>([&](int i) OPDIFF_INLINE { state.add(x[i]); });
  }
  OPDIFF_HD void merge(State& state, const State& more) const { state.merge(more); }
  OPDIFF_HD void finish(State& state, const Offsets<2>& at) const { output[at[1]] = T(state.value()); }
};

/// Summarizes each row again, since the output has been rounded, and then writes the gradients to `output`.
template <class T, class Statistic>
struct Differentiate : Summarize<T, Statistic> {
  const T* upstream;

  OPDIFF_HD void finish(Statistic& /*state*/, const Offsets<3>& /*row*/) const {}
  template <class At>
  OPDIFF_HD void apply(const Statistic& state, const At& at) const {
    const auto x = load(this->input, at, 0);
    const Acc<T> of_row = upstream[first_of(at)[2]];
    store(this->output, at, 1, [&](int i) OPDIFF_INLINE { return state.gradient(x[i], of_row); });
  }
};

/// `parameters` are the Statistic's first members.
template <template <class> class Statistic, class... Parameters>
void statistic_forward(const Context& context, const ReducedAxes& rows, Parameters... parameters) {
  const Tensor& input = rows.input;
  const Tensor output = rows.spread(context.output("output", rows.output_shape));
  visit_float(input.dtype, [&]<class T>() {
    const Statistic<Acc<T>> empty{static_cast<Acc<T>>(parameters)...};
    reduce(context, input.shape, rows.axes, {input.strides, output.strides},
           Summarize<T, Statistic<Acc<T>>>{empty, input.data<T>(), output.data<T>()});
  });
}

template <template <class> class Statistic, class... Parameters>
void statistic_backward(const Context& context, const ReducedAxes& rows, Parameters... parameters) {
  const Tensor& input = rows.input;
  const Tensor upstream = rows.spread(context.grad_output(rows.output_shape));
  const Tensor gradient = context.gradient("input");
  visit_float(input.dtype, [&]<class T>() {
    const Statistic<Acc<T>> empty{static_cast<Acc<T>>(parameters)...};
    reduce(context, input.shape, rows.axes, {input.strides, gradient.strides, upstream.strides},
           Differentiate<T, Statistic<Acc<T>>>{{empty, input.data<T>(), gradient.data<T>()}, upstream.data<T>()});
  });
}

}  // namespace opdiff::kernels
