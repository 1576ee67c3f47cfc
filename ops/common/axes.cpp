#include "ops/common/axes.hpp"

#include "ops/arguments/reductions.hpp"

namespace opdiff::common {

using plugin::supported_if;

std::int64_t size_between(const Sizes& shape, std::size_t first, std::size_t end) {
  return plugin::element_count({shape.begin() + first, shape.begin() + end});
}

Binary::Binary(const Plan& plan)
    : input(plan.input("input")),
      other(plan.input("other")),
      alpha(plan.call().has_attr("alpha") ? plan.call().real("alpha") : 1) {
  const Sizes shape = arguments::broadcast(input.shape, other.shape);
  input = input.with_rank(std::max<std::size_t>(shape.size(), 1));
  other = other.with_rank(input.shape.size());
  output = plan.output("output", shape).with_rank(1);
  supported_if(!plan.call().backward(), "the library has no backward pass for a binary op");
}

Reduction::Reduction(const Plan& plan) : input(plan.input("input").with_rank(1)) {
  const arguments::Reduction given(plan.call());
  Sizes kept = input.shape;
  for (const std::int64_t axis : given.axes) kept[axis] = 1;
  output = plan.output("output", given.output_shape).reshaped(kept);
  supported_if(!plan.call().backward(), "the library has no backward pass for a reduction");
}

}  // namespace opdiff::common
