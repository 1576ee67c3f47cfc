// Filling and decoding many elements at once, by vector code. Each gives the very bits of its scalar counterpart.
#pragma once

#include "harness/numerics/fill.hpp"

namespace opdiff {

/// The elements of a generated input at the positions `first`, `first + step` and so on.
struct FillRange {
  Fill fill;
  DType dtype;
  std::uint64_t key;
  std::int64_t first;
  std::int64_t step;
  std::int64_t count;
};

/// As `round_to` of `fill_value`.
void fill_values(const FillRange& range, double* values);
/// As `stored_fill`, side by side.
void fill_bits(const FillRange& range, void* elements);
/// As `decode` of elements that lie side by side.
void decode_all(DType dtype, const void* elements, std::int64_t count, double* values);

}  // namespace opdiff
