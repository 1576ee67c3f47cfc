// The drivers of the ops that map each element alone. `Curve<A>` is made from the context and any further arguments,
// and has `value(x)` and `gradient(x, upstream)`. Gradients start again from the input, so nothing is rounded twice.
#pragma once

#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels {

template <class Curve>
struct OnCurve {
  static constexpr int kModes = kModesOf<Curve>;
  OPDIFF_HD int mode() const { return mode_of(curve); }

  Curve curve;

  template <class A>
  OPDIFF_HD A operator()(A x) const {
    return curve.value(x);
  }
  template <class A>
  OPDIFF_HD A operator()(A x, A upstream) const {
    return curve.gradient(x, upstream);
  }
};

template <template <class> class Curve, auto... Arguments>
void unary_forward(const Context& context) {
  const Tensor input = context.input("input");
  visit_float(input.dtype, [&]<class T>() {
    const OnCurve<Curve<Acc<T>>> function{Curve<Acc<T>>(context, Arguments...)};
    map<T>(context, function, context.output("output", input.shape), input);
  });
}

template <template <class> class Curve, auto... Arguments>
void unary_backward(const Context& context) {
  const Tensor input = context.input("input");
  visit_float(input.dtype, [&]<class T>() {
    const OnCurve<Curve<Acc<T>>> function{Curve<Acc<T>>(context, Arguments...)};
    map<T>(context, function, context.gradient("input"), input, context.grad_output(input.shape));
  });
}

template <template <class> class Curve, auto... Arguments>
Registration unary(const char* name) {
  return {name, unary_forward<Curve, Arguments...>, unary_backward<Curve, Arguments...>};
}

}  // namespace opdiff::kernels
