// The rule for ties: indices are right if they are in range, are distinct, and point at the right values.
#pragma once

#include "harness/worker/ops_protocol.hpp"

namespace opdiff {

/// `keys` has the values that were ranked, in the shape [outer, n, inner], perhaps with bounds. `indices` is the
/// reference's whole output, [outer, k, inner]. `chosen` is what the backend wrote from the position `first` on.
/// Returns that, with a right index in the place of each wrong one.
std::vector<double> settled_indices(const Array& keys, const std::vector<double>& indices, std::int64_t first,
                                    std::vector<double> chosen);

}  // namespace opdiff
