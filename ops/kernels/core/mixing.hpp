// Calls whose floating-point tensors differ in dtype.
#pragma once

#include "ops/kernels/core/dtype.hpp"

namespace opdiff::kernels {

/// Whether an op's floating-point inputs may differ in dtype, and what its output then has.
enum class Mixing {
  kNone,
  kPromotion,      ///< The smallest dtype that holds them all. A scalar counts only if all are scalars.
  kWideParameters  ///< A 16-bit first input may have f32 beside it, and keeps its dtype.
};

struct CallTypes {
  DLDataType working;  ///< What the op's kernels read and write.
  DLDataType result;
  bool converts;  ///< Whether tensors of other dtypes are converted to and from `working`.
};

/// Throws Invalid for a mixture that the op does not take.
CallTypes types_of(const plugin::Call& call, Mixing mixing);

/// That of a matrix product of `operands`: its argument `out_dtype`, if there is one.
DLDataType product_dtype(const plugin::Call& call, DLDataType operands);

}  // namespace opdiff::kernels
