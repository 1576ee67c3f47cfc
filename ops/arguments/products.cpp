#include "ops/arguments/products.hpp"

#include <optional>

#include "ops/arguments/convolution.hpp"
#include "ops/arguments/layers.hpp"

namespace opdiff::arguments {
namespace {

void require_bytes(const Call& call, const std::string& factor, std::optional<Index> lines) {
  const DLDataType type = call.input(factor).dtype;
  require(type.bits == 8 && (type.code == kDLInt || type.code == kDLUInt), "the factors must be i8 or u8");
  const std::string zero = factor + "_zero_point";
  if (!call.has_input(zero)) return;
  require(plugin::same(call.input(zero).dtype, type), "a zero point must have its factor's dtype");
  const Sizes shape = shape_of(call, zero);
  require(shape.empty() || (lines && shape == Sizes{*lines}), "a zero point has the wrong shape");
}

}  // namespace

Sizes int_matmul_shape(const Call& call) {
  require(call.input("input").ndim >= 2 && call.input("other").ndim >= 2, "both factors need 2 axes or more");
  Sizes shape = matmul_shape(call);
  require_bytes(call, "input", shape.end()[-2]);
  require_bytes(call, "other", shape.back());
  return shape;
}

Sizes int_conv_shape(const Call& call) {
  Sizes shape = Convolution(call).output_shape;
  require_bytes(call, "input", std::nullopt);
  require_bytes(call, "weight", shape[1]);
  return shape;
}

}  // namespace opdiff::arguments
