#include "harness/inputs/values.hpp"

#include "harness/core/boundary.hpp"
#include "harness/core/parallel.hpp"

namespace opdiff {

std::shared_ptr<const NpyArray> attach_file(Operand& operand) {
  auto array = open_npy(operand.file);
  operand.read_file = [array](std::int64_t position) { return array->value(position); };
  return array;
}

void tabulate_inputs(Problem& problem, double most_elements) {
  constexpr std::int64_t kPiece = 1 << 16;
  std::int64_t room = 1 << 24;  // Elements, so 128 MiB.
  for (Operand& operand : problem.operands) {
    const std::int64_t count = element_count(operand.shape);
    // Sampling follows the reads of an operand that reaches a boundary, and a table would hide them.
    if (count > room || reaches_a_boundary(operand.dtype, span_of(operand.shape, operand.strides))) continue;
    if (!operand.table && static_cast<double>(count) > most_elements) continue;
    room -= count;
    if (operand.table) continue;
    auto table = std::make_shared<std::vector<double>>(count);
    parallel_tasks((count + kPiece - 1) / kPiece, core_count(), [&](std::int64_t piece) {
      const std::int64_t first = piece * kPiece;
      operand.values_at(first, 1, std::min(kPiece, count - first), table->data() + first);
      return true;
    });
    operand.table = std::move(table);
  }
}

}  // namespace opdiff
