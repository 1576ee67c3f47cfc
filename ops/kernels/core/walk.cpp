#include "ops/kernels/core/walk.hpp"

namespace opdiff::kernels {

std::vector<MergedAxis> coalesce(const Sizes& shape, const Sizes* strides, std::size_t operands, Order order) {
  for (std::size_t operand = 0; operand < operands; ++operand) {
    if (strides[operand].size() != shape.size()) throw std::logic_error("a walk's operand has the wrong rank");
  }
  if (element_count(shape) == 0) return {};

  Sizes axes;
  for (Index axis = static_cast<Index>(shape.size()) - 1; axis >= 0; --axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  if (order == Order::kMemory) {
    // A stride of 0 wraps round to the largest key, which makes a broadcast axis the slowest.
    const auto key = [&](Index axis) { return std::pair(static_cast<std::uint64_t>(strides[0][axis] - 1), -axis); };
    std::sort(axes.begin(), axes.end(), [&](Index a, Index b) { return key(a) < key(b); });
  }

  std::vector<MergedAxis> merged;
  for (const Index axis : axes) {
    const auto continues = [&](const Sizes& operand) {
      return operand[axis] == operand[merged.back().source] * merged.back().size;
    };
    if (!merged.empty() && std::all_of(strides, strides + operands, continues)) {
      merged.back().size *= shape[axis];
    } else {
      merged.push_back({shape[axis], axis});
    }
  }
  plugin::supported_if(merged.size() <= kMaxWalkRank, "the tensors have too many axes");
  return merged;
}

bool fits_in_32_bits(const Sizes& shape, const Sizes* strides, std::size_t operands) {
  constexpr double kLimit = 0x1p31;
  return element_count(shape) < Index{1} << 31 && std::all_of(strides, strides + operands, [&](const Sizes& operand) {
           double span = 0;
           for (std::size_t axis = 0; axis < shape.size(); ++axis) {
             span += std::fabs(static_cast<double>(operand[axis])) * static_cast<double>(shape[axis] - 1);
           }
           return span < kLimit;
         });
}

}  // namespace opdiff::kernels
