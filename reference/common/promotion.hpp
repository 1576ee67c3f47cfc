// PyTorch's type promotion among float dtypes, and what a kernel may do to a number on its way between them.
#pragma once

#include "harness/definition/problem.hpp"

namespace opdiff {

/// The narrowest dtype that holds all their values. Scalars count only if all are scalars.
DType promoted(const std::vector<Tensor>& operands);

/// Whether every value of the dtype `part` is one of `whole`.
inline bool includes(DType whole, DType part) { return whole == part || byte_width(whole) > byte_width(part); }

/// Throws Invalid unless a weight or the like has the case's dtype or, where that is of 16 bits, f32.
void require_parameter_dtype(const Problem& problem, std::string_view name, DType dtype);

/// An operand of an op that computes in `result`. Of a scalar that this dtype cannot hold, some kernels read all, and
/// others round it first.
Num as_operand(const Num& x, DType result);
/// A result that was computed in one dtype, and is written in another.
Num converted(const Num& x, DType from, DType to);

}  // namespace opdiff
