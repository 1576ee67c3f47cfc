// A few combinations of choices that between them hold every pair.
#pragma once

#include <cstddef>
#include <vector>

namespace opdiff {

/// Key i has `choices[i]` choices, and each row picks one for each key. Any two choices of two keys meet in some row.
/// The names of stored cases follow from these rows, so they never change.
std::vector<std::vector<std::size_t>> pairwise_rows(const std::vector<std::size_t>& choices);

}  // namespace opdiff
