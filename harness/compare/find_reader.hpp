// Finds the slices of an output that read a given input element, by watching the reference: no op has to say.
#pragma once

#include "harness/definition/problem.hpp"

namespace opdiff {

/// The indices, in the output's grid of slices, whose reads came nearest to `target`.
std::vector<Dims> find_readers(const Output& output, const Operand& input, const Dims& target);

}  // namespace opdiff
