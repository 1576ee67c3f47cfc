// The steps that every operation on NumVector shares. References have no use for this header.
#pragma once

#include <algorithm>

#include "harness/screen/num_vector.hpp"
#include "harness/system/vectorized.hpp"

namespace opdiff::detail {

struct Lane {
  double value;
  double bound;
};

inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
// The working type of every case that is screened.
inline constexpr double kRoundoff = 0x1p-24;
inline constexpr double kTiny = 0x1p-126;

/// As `rounded`.
inline Lane rounded_lane(double value, double error) {
  return {std::abs(value) + error <= NumVector::kLargest ? value : kUnknown, error + kTiny};
}

template <class Operation, class... Operands>
OPDIFF_VECTORIZED void write_lanes(int count, double* __restrict values, double* __restrict bounds, Operation operation,
                                   const Operands&... operands) {
  for (int i = 0; i < count; ++i) {
    const Lane lane = operation(Lane{operands.value[i], operands.bound[i]}...);
    values[i] = lane.value;
    bounds[i] = lane.bound;
  }
}

/// `operation` takes a Lane of each operand, and must compile to no branch.
template <class Operation, class... Operands>
NumVector lanewise(Operation operation, const Operands&... operands) {
  NumVector result(NumVector::Blank{std::min({operands.count...})});
  write_lanes(result.count, result.value, result.bound, operation, operands...);
  return result;
}

}  // namespace opdiff::detail
