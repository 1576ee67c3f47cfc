#include "harness/definition/operand.hpp"

#include "harness/numerics/bulk.hpp"

namespace opdiff {
namespace {

double drawn_value(const Operand& operand, const Fill& fill, std::int64_t position) {
  if (fill.kind != Fill::Kind::permutation) return fill_value(fill, operand.dtype, operand.key, position);
  const auto low = static_cast<std::int64_t>(fill.first);
  const std::int64_t number = low + permuted(operand.key, static_cast<std::int64_t>(fill.second) - low + 1, position);
  return drawn_for(operand.dtype, static_cast<double>(number));
}

double with_regions(const Operand& operand, double value, std::int64_t position) {
  if (operand.regions.empty()) return value;
  for (const Region& region : operand.regions) value = region.apply(value, operand.shape, operand.key, position);
  return round_to(operand.dtype, drawn_for(operand.dtype, value));
}

bool is_unread(const Operand& operand, std::int64_t position) {
  if (!operand.unread) return false;
  const std::int64_t place = position / operand.value_strides[1];
  return place % operand.shape[1] >= operand.unread->lengths[place / operand.shape[1]];
}

}  // namespace

void Operand::set_layout(const Dims& new_shape, const Dims& new_strides) {
  shape = new_shape;
  strides = new_strides;
  value_strides = contiguous_strides(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (strides[axis] == 0) value_strides[axis] = 0;
  }
}

bool Operand::is_broadcast() const {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 0) return true;
  }
  return false;
}

double Operand::generate(std::int64_t position) const {
  if (current_read_observer != nullptr) current_read_observer->read(*this, position);
  if (read_file) return round_to(dtype, read_file(position));
  if (is_unread(*this, position)) return unread->value;
  return fill ? with_regions(*this, round_to(dtype, drawn_value(*this, *fill, position)), position) : 0;
}

void Operand::values_at(std::int64_t first, std::int64_t step, std::int64_t count, double* values) const {
  if (step == 0) {
    std::fill_n(values, count, value_at(first));
  } else if (floats && step == 1) {
    decode_all(DType::f32, floats.get() + first, count, values);
  } else if (table && step == 1) {
    std::copy_n(table->data() + first, count, values);
  } else if (floats || table || read_file || !fill || fill->kind == Fill::Kind::permutation) {
    for (std::int64_t i = 0; i < count; ++i) values[i] = value_at(first + i * step);
  } else {
    fill_values({*fill, dtype, key, first, step, count}, values);
    if (regions.empty() && !unread) return;
    for (std::int64_t i = 0; i < count; ++i) {
      const std::int64_t position = first + i * step;
      values[i] = is_unread(*this, position) ? unread->value : with_regions(*this, values[i], position);
    }
  }
}

std::int64_t span_of(const Dims& shape, const Dims& strides) {
  if (element_count(shape) == 0) return 0;
  std::int64_t span = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    span = checked_sum(span, checked_product(shape[axis] - 1, strides[axis]));
  }
  return span;
}

std::vector<int> axes_by_stride(const Dims& shape, const Dims& strides) {
  std::vector<int> axes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater(), [&](int axis) { return strides[axis]; });
  return axes;
}

bool is_non_overlapping(const Dims& shape, const Dims& strides) {
  if (element_count(shape) == 0) return true;
  const std::vector<int> axes = axes_by_stride(shape, strides);
  std::int64_t span = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (strides[*axis] < span) return false;
    span = checked_sum(span, checked_product(shape[*axis] - 1, strides[*axis]));
  }
  return true;
}

Dims element_at_offset(const Dims& shape, const Dims& strides, std::int64_t offset) {
  Dims index = Dims::filled(shape.rank(), 0);
  for (const int axis : axes_by_stride(shape, strides)) {
    index[axis] = std::min(offset / strides[axis], shape[axis] - 1);
    offset -= index[axis] * strides[axis];
  }
  return index;
}

}  // namespace opdiff
