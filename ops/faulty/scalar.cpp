#include "ops/faulty/scalar.hpp"

namespace opdiff::faulty {

using kernels::Acc;

double load(const Tensor& tensor, Index offset) {
  double value = 0;
  kernels::visit_float(tensor.dtype, [&]<class T>() { value = static_cast<Acc<T>>(tensor.data<T>()[offset]); });
  return value;
}

void store(const Tensor& tensor, Index offset, double value) {
  kernels::visit_float(tensor.dtype, [&]<class T>() { tensor.data<T>()[offset] = T(static_cast<Acc<T>>(value)); });
}

double rounded_to(DLDataType dtype, double value) {
  kernels::visit_float(dtype, [&]<class T>() { value = static_cast<Acc<T>>(T(static_cast<Acc<T>>(value))); });
  return value;
}

void each_index(const Sizes& shape, const std::function<void(const Sizes&)>& visit) {
  Sizes index(shape.size());
  for (Index left = kernels::element_count(shape); left > 0; --left) {
    visit(index);
    for (Index axis = std::ssize(shape) - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) index[axis] = 0;
  }
}

}  // namespace opdiff::faulty
