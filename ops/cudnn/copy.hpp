// Tensors that a call needs beside the case's: copies that are packed, alike or in another dtype, and constants.
#pragma once

#include "ops/cudnn/tensors.hpp"

namespace opdiff::cudnn {

void add_copy(Plan& plan, const Library& library, const Operand& from, const Operand& to);

/// A temporary whose elements all have these bits. It is filled once, before the passes.
Operand constant_tensor(Plan& plan, const std::string& purpose, const Sizes& shape, DLDataType dtype,
                        std::uint32_t bits);

/// The operand itself if it has these dense strides and this dtype, and otherwise a copy that does.
Operand conformed(Plan& plan, const Library& library, const Operand& operand, const Sizes& strides, DLDataType dtype);

/// The same for the layout of `like`, by strides_like, and its dtype.
inline Operand conformed(Plan& plan, const Library& library, const Operand& operand, const Operand& like) {
  return conformed(plan, library, operand, strides_like(operand.shape, like), like.dtype);
}

inline Operand packed(Plan& plan, const Library& library, const Operand& operand) {
  return conformed(plan, library, operand, common::contiguous(operand.shape), operand.dtype);
}

}  // namespace opdiff::cudnn
