// What this machine can do at best. Each rate is measured when it is first needed, and is 0 if it cannot be.
#pragma once

#include <map>

#include "harness/runner/backend.hpp"

namespace opdiff {

class Peaks {
 public:
  /// In bytes a second, on the backend's device.
  double copy_rate(Backend& backend);
  /// In operations a second: what opdiff's own backend for that device reaches on its case in cases/peaks.
  double gemm_rate(bool on_gpu, DType dtype, Allowances allowed);

 private:
  std::map<bool, double> copy_rates_;
  std::map<std::tuple<bool, DType, Allowances>, double> gemm_rates_;
};

}  // namespace opdiff
