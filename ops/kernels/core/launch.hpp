// How a driver starts parallel work.
//
// To add an op, add one .cpp file to its family's folder in ops/kernels. Both backends compile a few folders as one
// unit, as C++ and as CUDA, so give the file a namespace of its own. No list names it.
//  1. Write its kernel bodies as structs of pointers and numbers with an `OPDIFF_HD ... operator() const`. (nvcc allows
//     no device lambda inside `visit_float`.) Load a T into an Acc<T>, compute, and round once with `T(result)`.
//  2. Write `forward(const Context&)` and `backward(const Context&)`: `require` what must hold, ask for outputs and
//     scratch, and launch. They are also rehearsed without memory (context.hpp), so they never touch an element.
//  3. Define `const Registration kName("name", forward, backward);`.
//
// reductions/cumsum.cpp is an example. The other building blocks are in this folder: reduce.hpp for sums and row
// statistics, basics.hpp to copy, fill, sum and scatter, and contract.hpp for matrix products. Each pair of a body and
// a dtype is one more kernel to compile, so pass an op's options as members, not as template arguments.
//
// Steps run one at a time on each thread. To make a body quicker, see batch.hpp for a GPU, and ops/cpu/vector_code.hpp
// for a CPU.
#pragma once

#include <utility>

#include "ops/kernels/core/batch.hpp"
#include "ops/kernels/core/executor.hpp"

namespace opdiff::kernels {

/// Calls `body(const Offsets<N>&)` for every step of the walk, in parallel. Launches take effect in order.
template <std::size_t N, class Body>
void for_each(const Context& context, const Walk<N>& steps, const Body& body, Work work = {}) {
  if (!context.planning() && steps.count() > 0) executor::launch_steps(context, steps, body, work);
}

/// The same, but where `by_warps`, a GPU calls `body(offsets, warp)` on each thread of a warp. See ops/cuda/warp.hpp.
template <std::size_t N, class Body>
void for_each_by(bool by_warps, const Context& context, const Walk<N>& steps, const Body& body, Work work) {
  if constexpr (kIsGpu) {
    if (by_warps) return executor::launch_warps(context, steps, body);
  }
  for_each(context, steps, body, work);
}

template <class Out, class In, class Function, std::size_t... Input>
struct MapBody {
  static constexpr int kModes = kModesOf<Function>;
  OPDIFF_HD int mode() const { return mode_of(function); }
  static constexpr Batching kBatching = packs_of<In>(sizeof...(Input) == 1 ? 2 : 1);

  Function function;
  Out* output;
  const In* inputs[sizeof...(Input)];

  bool takes(const Packing& packing) const {
    return packing.suits(output, 0) && (packing.suits(inputs[Input], Input + 1) && ...);
  }
  template <class At>
  OPDIFF_HD void operator()(const At& at) const {
    const decltype(load(inputs[0], at, 0)) values[] = {load(inputs[Input], at, Input + 1)...};
    store(output, at, 0, [&](int i) OPDIFF_INLINE { return function(values[Input][i]...); });
  }
};

/// output = function(inputs...), element by element in Acc<In>, with the inputs broadcast to the output's shape.
template <class Out, class In = Out, class Function, class... Inputs>
void map(const Context& context, const Function& function, const Tensor& output, const Inputs&... inputs) {
  [&]<std::size_t... Input>(std::index_sequence<Input...>) {
    const MapBody<Out, In, Function, Input...> body{function, output.data<Out>(), {inputs.template data<In>()...}};
    const Sizes strides[] = {output.strides, inputs.expand(output.shape).strides...};
    for_each(context, walk(output.shape, strides, Order::kMemory), body);
  }
  (std::index_sequence_for<Inputs...>{});
}

}  // namespace opdiff::kernels
