// The cpu backend. To change one piece of it, link opdiff_cpu_core, derive from this, and override `gemm` or call
// `replace`; `registered_ops()` keeps the original drivers.
#pragma once

#include "ops/kernels/core/backend.hpp"

namespace opdiff::cpu {

class Backend : public kernels::Backend {
 public:
  /// 16 MiB of f32: enough for GEMM to reach its peak, and small enough to stay in a large cache.
  static constexpr kernels::Index kStaging = kernels::Index{1} << 22;

  explicit Backend(opdiff_session& session, kernels::Index staging = kStaging);

  /// Validates the description, and hands it to OpenBLAS.
  void gemm(const kernels::Context& context, const kernels::Gemm& product) const override;
};

}  // namespace opdiff::cpu
