#include "harness/compare/boundary_tracer.hpp"

namespace opdiff {

std::vector<const Operand*> large_inputs(const Problem& problem) {
  std::vector<const Operand*> inputs;
  for (const Operand& operand : problem.operands) {
    const std::int64_t extent = std::max(span_of(operand.shape, operand.strides), element_count(operand.shape));
    if (reaches_a_boundary(operand.dtype, extent) && inputs.size() < 8) inputs.push_back(&operand);
  }
  return inputs;
}

std::uint32_t boundaries_crossed(DType dtype, std::int64_t offset) {
  std::uint32_t crossed = 0;
  const auto boundaries = boundaries_of(dtype);
  for (std::size_t b = 0; b < boundaries.size(); ++b) crossed |= offset >= boundaries[b].elements ? 1U << b : 0;
  return crossed;
}

void BoundaryTracer::read(const Operand& operand, std::int64_t position) {
  const auto found = std::ranges::find(inputs_, &operand);
  if (found == inputs_.end()) return;
  const bool in_order = operand.strides == operand.value_strides;
  const std::int64_t offset = in_order ? position : dot(unravel(position, operand.shape), operand.strides);
  crossed_ |= boundaries_crossed(operand.dtype, offset) << 4 * (found - inputs_.begin());
}

}  // namespace opdiff
