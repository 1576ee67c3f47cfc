#include "ops/onednn/nan.hpp"

#include <cmath>

namespace opdiff::onednn {
namespace {

bool is_nan(const void* data, std::int64_t offset, DLDataType dtype) {
  if (plugin::same(dtype, plugin::kF32)) return std::isnan(static_cast<const float*>(data)[offset]);
  const int infinity = plugin::same(dtype, plugin::kF16) ? 0x7c00 : 0x7f80;
  return (static_cast<const std::uint16_t*>(data)[offset] & 0x7fff) > infinity;
}

bool holds_nan(const common::Operand& input, const void* data, std::size_t axis, std::int64_t offset) {
  if (axis == input.shape.size()) return is_nan(data, offset, input.dtype);
  for (std::int64_t index = 0; index < input.shape[axis]; ++index) {
    if (holds_nan(input, data, axis + 1, offset + index * input.strides[axis])) return true;
  }
  return false;
}

}  // namespace

void decline_nan(common::Plan& plan, const common::Operand& input) {
  plan.add([input] {
    plugin::supported_if(input.empty() || !holds_nan(input, input.address(), 0, 0),
                         "oneDNN does not define this op's result for a NaN input");
    return [] {};
  });
}

}  // namespace opdiff::onednn
