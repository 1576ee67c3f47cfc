// Where in an output its wrong elements lie: in a range of indices, at its border, or in whole tiles.
#pragma once

#include "harness/compare/diagnosis.hpp"

namespace opdiff {

/// Whether this many wrong elements would be unlikely to fall in such a share of the places by chance.
bool is_telling(double share_of_places, std::int64_t wrong);

/// Whether they are alone or side by side, as opposed to scattered over the output or over some part of it.
bool fills_a_place(const Pattern& pattern);

/// Nothing if they are scattered.
std::optional<Diagnosis> by_place(const Pattern& pattern);

}  // namespace opdiff
