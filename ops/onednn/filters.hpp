#pragma once

#include "ops/common/convolution.hpp"
#include "ops/onednn/builder.hpp"

namespace opdiff::onednn {

/// oneDNN's weights are [out, in, kernel...] whether transposed or not, with the groups as an axis before them.
inline Operand as_filters(Operand weight, const arguments::Convolution& conv) {
  const std::size_t out = conv.groups > 1 ? 1 : 0;
  if (conv.groups > 1) {
    weight.shape[0] /= conv.groups;
    weight.strides.insert(weight.strides.begin(), weight.shape[0] * weight.strides[0]);
    weight.shape.insert(weight.shape.begin(), conv.groups);
  }
  if (conv.transposed) {
    std::swap(weight.shape[out], weight.shape[out + 1]);
    std::swap(weight.strides[out], weight.strides[out + 1]);
  }
  return weight;
}

}  // namespace opdiff::onednn
