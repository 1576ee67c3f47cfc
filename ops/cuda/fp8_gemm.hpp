// scaled_mm by cuBLASLt, for FP8 factors with a scale for each tensor or for each row.
#pragma once

#include <cublasLt.h>

#include "ops/kernels/products/scaled_mm.hpp"

namespace opdiff::cuda {

template <auto Destroy>
struct DestroyLt {
  void operator()(auto* handle) const { Destroy(handle); }
};

class Fp8Gemm {
 public:
  /// Null if the GPU has no FP8 tensor cores, if `strict` rules out their shortcut, or if cuBLASLt does not start.
  static std::unique_ptr<Fp8Gemm> for_gpu(int capability, bool strict);

  /// Returns false, having done nothing, if cuBLASLt has no kernel for the product. It is also called while planning.
  bool multiply(const kernels::Context& context, const kernels::ScaledProduct& product) const;

 private:
  std::unique_ptr<cublasLtContext, DestroyLt<cublasLtDestroy>> handle_;
  bool short_accumulator_ = false;
};

}  // namespace opdiff::cuda
