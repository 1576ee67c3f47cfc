// Tells an output that is zero to within rounding from one that a wide bound hides.
#pragma once

#include "harness/definition/problem.hpp"

namespace opdiff {

/// The most that a few roundings of the inputs, or of the upstream gradients, amount to. It goes by the smallest of
/// them, since a large offset in one says nothing of the output's size.
double size_of_roundings(const Problem& problem, const Output& output);

}  // namespace opdiff
