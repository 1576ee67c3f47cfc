#include "harness/bench/workload.hpp"

namespace opdiff {

Workload workload_of(const Case& test, bool backward) {
  Workload workload;
  double terms = 0;
  for (const Output& output : test.problem.outputs) {
    if ((output.kind == Output::Kind::gradient) != backward) continue;
    workload.bytes += static_cast<double>(element_count(output.shape)) * bit_width(output.dtype) / 8;
    workload.operations += 2 * output.slicing.products;
    terms += element_count(output.grid()) * output.slicing.cost;
  }
  for (const Operand& operand : test.problem.operands) {
    if (!backward && operand.is_upstream()) continue;
    const std::int64_t held = std::min(element_count(operand.shape), span_of(operand.shape, operand.strides));
    // A lookup reads little of its table.
    workload.bytes += std::min<double>(held, terms) * bit_width(operand.dtype) / 8;
  }
  return workload;
}

}  // namespace opdiff
