// A planted bug: the cpu backend with one piece of its code replaced by a defective one.
//
// To plant one, define a `const Planted` in any file of this folder. `opdiff selftest` must then catch it.
#pragma once

#include "ops/kernels/core/basics.hpp"

namespace opdiff::faulty {

using kernels::Context;
using kernels::Gemm;
using kernels::Index;
using kernels::Sizes;
using kernels::Tensor;

struct Bug {
  std::string name;
  std::string defect;
  std::vector<std::string> ops;  ///< Every other op is the cpu backend's. With none, all are affected.

  // What is null stays as it is. These never run while planning: `query` is the right backend's.
  kernels::Driver forward = nullptr;
  kernels::Driver backward = nullptr;
  void (*gemm)(const Context&, Gemm) = nullptr;

  bool validates = true;
  bool takes_features = false;  ///< Its drivers get the cases that mix dtypes or alias an output too.
  bool needs_large_tensors = false;
  bool hangs = false;
};

struct Planted {
  explicit Planted(Bug bug);
};

// The right code, for a defect to build on.
void right_forward(const Context& context);
void right_backward(const Context& context);
void right_gemm(const Context& context, const Gemm& product);

}  // namespace opdiff::faulty
