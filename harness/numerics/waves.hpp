// The sine and cosine of bounded numbers. Each is NaN at an infinity.
#pragma once

#include "harness/numerics/bounded.hpp"

namespace opdiff {

Num sin(const Num& x);
Num cos(const Num& x);

}  // namespace opdiff
