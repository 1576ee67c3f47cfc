#include "ops/common/axes.hpp"

namespace opdiff::common {

using plugin::require;
using plugin::supported_if;

std::size_t axis_of(std::int64_t dim, std::size_t rank) {
  const auto limit = static_cast<std::int64_t>(std::max<std::size_t>(rank, 1));
  require(-limit <= dim && dim < limit, "the input has no such axis");
  return dim < 0 ? dim + limit : dim;
}

std::int64_t size_between(const Sizes& shape, std::size_t first, std::size_t end) {
  return plugin::element_count({shape.begin() + first, shape.begin() + end});
}

Binary::Binary(const Plan& plan)
    : input(plan.input("input")),
      other(plan.input("other")),
      alpha(plan.call().has_attr("alpha") ? plan.call().real("alpha") : 1) {
  const std::size_t rank = std::max(input.shape.size(), other.shape.size());
  Sizes shape = input.with_rank(rank).shape;
  input = input.with_rank(std::max<std::size_t>(rank, 1));
  other = other.with_rank(input.shape.size());
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) shape[axis] = other.shape[axis];
    require(other.shape[axis] == 1 || other.shape[axis] == shape[axis], "input and other do not broadcast");
  }
  output = plan.output("output", shape).with_rank(1);
  supported_if(!plan.call().backward(), "the library has no backward pass for a binary op");
}

Reduction::Reduction(const Plan& plan) : input(plan.input("input").with_rank(1)) {
  const Call& call = plan.call();
  const Sizes dims = call.has_attr("dim") ? call.integers("dim") : Sizes{};
  std::vector<bool> reduced(input.shape.size(), dims.empty());
  for (const std::int64_t dim : dims) {
    const std::size_t axis = axis_of(dim, reduced.size());
    require(!reduced[axis], "dim names an axis twice");
    reduced[axis] = true;
  }
  Sizes kept = input.shape;
  Sizes shape;
  for (std::size_t axis = 0; axis < plan.input("input").shape.size(); ++axis) {
    require(!reduced[axis] || kept[axis] > 0 || call.op() != "amax", "an empty axis has no maximum");
    if (reduced[axis]) kept[axis] = 1;
    if (!reduced[axis] || call.flag("keepdim")) shape.push_back(kept[axis]);
  }
  output = plan.output("output", shape).reshaped(kept);
  supported_if(!call.backward(), "the library has no backward pass for a reduction");
}

}  // namespace opdiff::common
