#include "ops/arguments/movement.hpp"

#include <numeric>
#include <utility>

namespace opdiff::arguments {

Sizes permutation(const Call& call) {
  const Index rank = call.input("input").ndim;
  Sizes axes = call.integers("dims");
  for (Index& axis : axes) axis = wrap_axis(axis, rank);
  Sizes all(rank);
  std::iota(all.begin(), all.end(), 0);
  require(std::ranges::is_permutation(axes, all), "dims must name each axis once");
  return axes;
}

Joining::Joining(const Call& call) {
  // A part of shape [0] goes with any shape, so the first other part sets it.
  const Sizes placeholder{0};
  shape = placeholder;
  for (std::string name = "tensors_0"; call.has_input(name); name = "tensors_" + std::to_string(parts.size())) {
    parts.push_back({name, 0, 0});
    if (shape == placeholder) shape = shape_of(call, name);
  }
  require(!parts.empty() && !shape.empty(), "cat needs tensors with at least one axis");
  axis = wrap_axis(call.integer("dim"), std::ssize(shape));
  shape[axis] = 0;
  for (Part& part : parts) {
    part.start = shape[axis];
    Sizes own = shape_of(call, part.name);
    if (own == placeholder) continue;
    require(own.size() == shape.size(), "the tensors must have the same rank");
    part.length = std::exchange(own[axis], shape[axis]);
    require(own == shape, "the tensors may differ only along dim");
    shape[axis] += part.length;
  }
}

}  // namespace opdiff::arguments
