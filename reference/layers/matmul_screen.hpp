// The screens of matmul, linear and their gradients. Call these once the outputs are stated.
#pragma once

#include "reference/layers/matrices.hpp"

namespace opdiff {

/// For a * b, whose upstream gradient is g.
void add_matmul_screens(Problem& problem, const Matrices& a, const Matrices& b, const Matrices& g);
/// For an input of `height` rows and a weight of `width`.
void add_linear_screens(Problem& problem, std::int64_t height, std::int64_t width);

}  // namespace opdiff
