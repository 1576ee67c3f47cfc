// Element-by-element access in any float dtype, so that a defective kernel can be written in a few lines.
#pragma once

#include <functional>

#include "ops/faulty/bug.hpp"

namespace opdiff::faulty {

double load(const Tensor& tensor, Index offset);
void store(const Tensor& tensor, Index offset, double value);
inline double load(const Tensor& tensor, const Sizes& index) {
  return load(tensor, kernels::dot(index, tensor.strides));
}
inline void store(const Tensor& tensor, const Sizes& index, double value) {
  store(tensor, kernels::dot(index, tensor.strides), value);
}

double rounded_to(DLDataType dtype, double value);

/// In row-major order.
void each_index(const Sizes& shape, const std::function<void(const Sizes&)>& visit);

}  // namespace opdiff::faulty
