// Which elements come first along a line, for sort and topk. NaN of either sign is the largest value.
//
// Unless the order is stable, any order of equal values is right. So the backend's own `indices` are the answer if
// they are in range, distinct and point at the right values.
#pragma once

#include "reference/common/lines.hpp"

namespace opdiff {

struct Ranking {
  Tensor input;
  int dim;
  std::int64_t count;  ///< How many are taken from each line.
  bool descending;
  bool stable;
  bool sorted;  ///< If not, those taken may come in any order.

  std::int64_t length() const { return length_along(input.shape(), dim); }

  /// The indices taken from the line through `at`.
  std::vector<std::int64_t> line(const Dims& at, const Slice& slice) const;

  // For lines too long to hold. Each passes over the line a few times, and keeps nothing of it.

  /// The index taken for the output's element `at`. It cannot tell if the backend took an index twice.
  std::int64_t source(const Dims& at, const Slice& slice) const;
  /// Where the input's element `at` went in the output, if anywhere.
  std::optional<std::int64_t> place(const Dims& at, const Slice& slice) const;

 private:
  /// Rises with the order, and is the same for values that tie.
  std::uint64_t key(const Dims& at, std::int64_t index) const;
  /// The backend's index for an output element: -1 if it is out of range, and nothing if there is no backend.
  std::optional<std::int64_t> chosen(const Dims& at, std::int64_t place, const Slice& slice) const;
};

}  // namespace opdiff
