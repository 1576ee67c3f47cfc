#include "ops/arguments/reductions.hpp"

namespace opdiff::arguments {

Reduction::Reduction(const Call& call) {
  const Sizes shape = shape_of(call, "input");
  const Sizes dims = call.has_attr("dim") ? call.integers("dim") : Sizes();
  require(!dims.empty() || call.op() != "logsumexp", "dim must name an axis");
  std::vector<bool> named(std::max<std::size_t>(shape.size(), 1));
  for (const Index dim : dims) {
    const Index axis = wrap_axis(dim, std::ssize(shape));
    require(!named[axis], "dim names an axis twice");
    named[axis] = true;
  }
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    const bool reduced = dims.empty() || named[axis];
    require(!reduced || shape[axis] > 0 || !call.op().ends_with("max"), "an empty axis has no maximum");
    if (reduced) axes.push_back(axis);
    if (!reduced || call.flag("keepdim")) output_shape.push_back(reduced ? 1 : shape[axis]);
  }
}

}  // namespace opdiff::arguments
