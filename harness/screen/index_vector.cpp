#include "harness/screen/index_vector.hpp"

#include "harness/screen/lanewise.hpp"

namespace opdiff {
namespace {

OPDIFF_VECTORIZED void keep_ordinary(NumVector& inputs) {
  for (int i = 0, count = inputs.count; i < count; ++i) {
    inputs.value[i] = std::abs(inputs.value[i]) <= NumVector::kLargest ? inputs.value[i] : detail::kUnknown;
    inputs.bound[i] = 0;
  }
}

}  // namespace

NumVector IndexVector::read(const Operand& operand) const {
  Dims steps = Dims::filled(shape->rank(), 0);
  for (int axis = 0; axis < operand.shape.rank(); ++axis) {
    if (operand.shape[axis] != 1) steps[first_axis + axis] = operand.value_strides[axis];
  }
  // The last axes, as far as the operand steps through them evenly, make one line.
  std::int64_t step = 0;
  std::int64_t line = 1;
  int axis = shape->rank();
  for (; axis > 0 && (line == 1 || (*shape)[axis - 1] == 1 || steps[axis - 1] == step * line); --axis) {
    if (line == 1) step = steps[axis - 1];
    line *= (*shape)[axis - 1];
  }
  NumVector inputs(NumVector::Blank{count});
  const Dims lines = shape->part(0, axis);
  Dims index = start.part(0, axis);
  std::int64_t along = ravel(start.from(axis), shape->from(axis));
  for (std::int64_t done = 0; done < count; along = 0, advance(index, lines)) {
    const std::int64_t length = std::min(count - done, line - along);
    operand.values_at(dot(index, steps) + along * step, step, length, inputs.value + done);
    done += length;
  }
  keep_ordinary(inputs);
  return inputs;
}

NumVector IndexVector::read_broadcast(const Operand& operand) const {
  return part(shape->rank() - operand.shape.rank(), shape->rank()).read(operand);
}

int unbroken_from(const Dims& extent, const Dims& shape) {
  int axis = shape.rank();
  while (axis > 0 && extent[axis - 1] == shape[axis - 1]) --axis;
  return std::max(axis - 1, 0);
}

}  // namespace opdiff
