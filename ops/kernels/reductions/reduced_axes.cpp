#include "ops/kernels/reductions/reduced_axes.hpp"

namespace opdiff::kernels {

ReducedAxes::ReducedAxes(const Context& context) : input(context.input("input")) {
  std::vector<bool> named(greater(input.rank(), 1));
  const Sizes dims = context.has_attr("dim") ? context.integers("dim") : Sizes();
  for (const Index dim : dims) {
    const Index axis = wrap_axis(dim, input.rank());
    require(!named[axis], "dim names an axis twice");
    named[axis] = true;
  }
  for (Index axis = 0; axis < input.rank(); ++axis) {
    const bool reduced = dims.empty() || named[axis];
    if (reduced) axes.push_back(axis);
    output_axes.push_back(reduced ? kNewAxis : static_cast<Index>(output_shape.size()));
    if (!reduced || context.flag("keepdim")) output_shape.push_back(reduced ? 1 : input.shape[axis]);
  }
}

}  // namespace opdiff::kernels
