// Random valid cases: an op draws its shapes and arguments, and this adds dtypes, layouts and fills.
#pragma once

#include "harness/cases/case.hpp"

namespace opdiff {

struct RandomCaseOptions {
  std::uint64_t seed = 0;
  std::vector<DType> dtypes = float_dtypes();
  bool finite = false;  ///< No `special` fill.
};

/// It depends on the op, the options and `number` alone.
Json random_case(const Op& op, std::int64_t number, const RandomCaseOptions& options);

}  // namespace opdiff
