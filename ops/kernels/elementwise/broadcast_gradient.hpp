// The gradient of an operand that was broadcast: its terms are made and summed in one kernel, and rounded once.
#pragma once

#include "ops/kernels/core/reduce.hpp"

namespace opdiff::kernels {

template <class T, std::size_t N, class Term>
struct BroadcastGradient : Sums<Acc<T>> {
  using State = typename Sums<Acc<T>>::State;
  Term term;
  T* gradient;

  OPDIFF_HD void add(State& sum, const Offsets<N>& at) const { sum[0] += term(at); }
  OPDIFF_HD void finish(State& sum, const Offsets<N>& at) const { gradient[at[N - 1]] = T(sum[0]); }
};

/// `term(offsets)` is given the offsets of `upstream` and then of `operands`, which broadcast to its shape.
template <class T, class Term, class... Operands>
void broadcast_gradient(const Context& context, const Tensor& gradient, const Term& term, const Tensor& upstream,
                        const Operands&... operands) {
  const Sizes& shape = upstream.shape;
  const Sizes strides[] = {upstream.strides, operands.expand(shape).strides..., gradient.expand(shape).strides};
  const BroadcastGradient<T, sizeof...(Operands) + 2, Term> body{{}, term, gradient.data<T>()};
  Sizes stretched;
  for (Index axis = 0, missing = upstream.rank() - gradient.rank(); axis < upstream.rank(); ++axis) {
    if (shape[axis] != (axis < missing ? 1 : gradient.shape[axis - missing])) stretched.push_back(axis);
  }
  reduce(context, shape, stretched, strides, body);
}

}  // namespace opdiff::kernels
