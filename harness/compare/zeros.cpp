#include "harness/compare/zeros.hpp"

namespace opdiff {
namespace {

// Of a few hundred of its finite elements; 0 if they are all 0.
double largest_seen(const Operand& operand) {
  constexpr std::int64_t kSeen = 256;
  const std::int64_t count = element_count(operand.shape);
  double largest = 0;
  for (std::int64_t i = 0; i < std::min(count, kSeen); ++i) {
    const auto position = count <= kSeen ? i : static_cast<std::int64_t>(random_bits(0, i) % count);
    const double value = operand.value_at(dot(unravel(position, operand.shape), operand.value_strides));
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

}  // namespace

double size_of_roundings(const Problem& problem, const Output& output) {
  double smallest = HUGE_VAL;
  for (const Operand& operand : problem.operands) {
    if (!is_float(operand.dtype) || (operand.is_upstream() && output.kind != Output::Kind::gradient)) continue;
    if (const double size = largest_seen(operand); size > 0) smallest = std::min(smallest, size);
  }
  const Arithmetic arithmetic = problem.arithmetic(output);
  // In f64, a user's reference is no more precise than the kernel. Its own errors stand for values, however magnified.
  // Otherwise, a stored value may be an ulp off, and a library function 4.
  const double share =
      arithmetic.extended() ? std::sqrt(arithmetic.u) : 4 * format_of(arithmetic.storage).roundoff + 32 * arithmetic.u;
  const double underflows = 32 * arithmetic.tiny;
  return smallest * share + underflows;
}

}  // namespace opdiff
