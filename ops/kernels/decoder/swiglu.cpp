// swiglu, of two tensors or of the halves of one.
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels::swiglu {
namespace {

template <class A>
struct Gating {
  A alpha;

  OPDIFF_HD A share(A gate) const { return 1 / (1 + std::exp(-alpha * gate)); }
  OPDIFF_HD A operator()(A gate, A up) const { return gate * share(gate) * up; }
};

enum Operand { kUpstream, kGate, kUp, kResult, kOperands };

// A gradient that is not wanted is null.
template <class T>
struct Gradients {
  using A = Acc<T>;
  Gating<A> gating;
  const T *upstream, *gate, *up;
  T *grad_gate, *grad_up;

  OPDIFF_HD void operator()(const Offsets<kOperands>& at) const {
    const A g = upstream[at[kUpstream]], x = gate[at[kGate]], y = up[at[kUp]];
    const A s = gating.share(x);
    if (grad_gate != nullptr) grad_gate[at[kResult]] = T(g * y * (s * (1 + gating.alpha * x * (1 - s))));
    if (grad_up != nullptr) grad_up[at[kResult]] = T(x * s * g);
  }
};

struct Halves {
  Tensor gate, up;
};

Halves halves_of(const Tensor& both) {
  require(both.rank() > 0 && both.size(-1) % 2 == 0, "without other, input needs a last axis of even size");
  const Index half = both.size(-1) / 2;
  return {both.narrow(both.rank() - 1, 0, half), both.narrow(both.rank() - 1, half, half)};
}

Halves operands(const Context& context) {
  if (!context.has_input("other")) return halves_of(context.input("input"));
  Halves two{context.input("input"), context.input("other")};
  require(two.gate.shape == two.up.shape, "other must have the input's shape");
  return two;
}

void forward(const Context& context) {
  const Halves x = operands(context);
  const Tensor output = context.output("output", x.gate.shape);
  visit_float(output.dtype, [&]<class T>() {
    map<T>(context, Gating<Acc<T>>{static_cast<Acc<T>>(context.real("alpha"))}, output, x.gate, x.up);
  });
}

void backward(const Context& context) {
  const Halves x = operands(context);
  const Tensor upstream = context.grad_output(x.gate.shape);
  const auto wanted = [&](const char* name) {
    return context.wants_grad(name) ? context.gradient(name)
                                    : Tensor{.shape = upstream.shape, .strides = contiguous_strides(upstream.shape)};
  };
  const Halves grads =
      context.has_input("other") ? Halves{wanted("input"), wanted("other")} : halves_of(wanted("input"));
  visit_float(upstream.dtype, [&]<class T>() {
    for_each(context, walk(upstream.shape, {upstream.strides, x.gate.strides, x.up.strides, grads.gate.strides}),
             Gradients<T>{{static_cast<Acc<T>>(context.real("alpha"))},
                          upstream.data<T>(),
                          x.gate.data<T>(),
                          x.up.data<T>(),
                          grads.gate.data<T>(),
                          grads.up.data<T>()},
             {8});
  });
}

const Registration kSwiglu("swiglu", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::swiglu
