// The C library's functions over arrays, in place. Its vector forms are good to 4 ulp of a double.
#pragma once

namespace opdiff {

enum class Elementary { exp, log, log1p, tanh, erf };

void apply(Elementary function, double* values, int count);

}  // namespace opdiff
