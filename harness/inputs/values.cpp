#include "harness/inputs/values.hpp"

#include <algorithm>

#include "harness/definition/screen.hpp"
#include "harness/inputs/tensor_file.hpp"
#include "harness/numerics/boundary.hpp"
#include "harness/system/parallel.hpp"

namespace opdiff {
namespace {

template <class T>
void write_all(const Operand& operand, T* into) {
  constexpr std::int64_t kPiece = 1 << 16;
  constexpr std::int64_t kCached = 1 << 10;
  const std::int64_t count = element_count(operand.shape);
  parallel_tasks((count + kPiece - 1) / kPiece, core_count(), [&](std::int64_t piece) {
    double values[kCached];
    for (std::int64_t first = piece * kPiece; first < std::min((piece + 1) * kPiece, count); first += kCached) {
      const std::int64_t length = std::min(kCached, count - first);
      operand.values_at(first, 1, length, values);
      std::copy_n(values, length, into + first);
    }
    return true;
  });
}

}  // namespace

std::shared_ptr<const NpyArray> attach_file(Operand& operand) {
  auto array = open_tensor(operand.file);
  operand.read_file = [array](std::int64_t position) { return array->value(position); };
  return array;
}

void tabulate_inputs(Problem& problem, double most_elements) {
  std::int64_t room = 1 << 24;  // Elements, so at most 128 MiB.
  for (Operand& operand : problem.operands) {
    const std::int64_t count = element_count(operand.shape);
    // Sampling follows the reads of an operand that reaches a boundary, and a table would hide them.
    if (count > room || reaches_a_boundary(operand.dtype, span_of(operand.shape, operand.strides))) continue;
    const bool is_made = operand.table || operand.floats;
    if (!is_made && static_cast<double>(count) > most_elements) continue;
    room -= count;
    if (is_made) continue;
    if (operand.dtype == DType::f32 || byte_width(operand.dtype) < 4) {
      auto floats = scratch<float>(count);
      write_all(operand, floats.get());
      operand.floats = std::move(floats);
    } else {
      auto table = std::make_shared<std::vector<double>>(count);
      write_all(operand, table->data());
      operand.table = std::move(table);
    }
  }
}

}  // namespace opdiff
