// What this machine can do at best. Each rate is measured when it is first needed.
#pragma once

#include <map>

#include "harness/runner/backend.hpp"

namespace opdiff {

class Peaks {
 public:
  /// In bytes a second, on the backend's device.
  const Rate& copy_rate(Backend& backend);
  /// In operations a second: what opdiff's own backend for that device reaches on its case in cases/peaks.
  const Rate& gemm_rate(bool on_gpu, DType dtype, Allowances allowed);

 private:
  std::map<bool, Rate> copy_rates_;
  std::map<std::tuple<bool, DType, Allowances>, Rate> gemm_rates_;
};

}  // namespace opdiff
