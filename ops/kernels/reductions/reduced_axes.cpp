#include "ops/kernels/reductions/reduced_axes.hpp"

namespace opdiff::kernels {

ReducedAxes::ReducedAxes(const Context& context) : Reduction(context), input(context.input("input")) {
  for (Index axis = 0, next = 0; axis < input.rank(); ++axis) {
    const bool reduced = std::ranges::count(axes, axis) != 0;
    output_axes.push_back(reduced ? kNewAxis : next);
    if (!reduced || context.flag("keepdim")) ++next;
  }
}

}  // namespace opdiff::kernels
