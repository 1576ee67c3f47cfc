// What one pass of a case has to move and to multiply, whichever way a kernel does it.
#pragma once

#include "harness/cases/case.hpp"

namespace opdiff {

struct Workload {
  double bytes = 0;       ///< Of its inputs and outputs, each once.
  double operations = 0;  ///< Two for each multiply-add that suits a GEMM.
};

Workload workload_of(const Case& test, bool backward);

}  // namespace opdiff
