// The rows of a grouped product: each group in turn takes as many as `group_sizes` says, and some may be left over.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

class RowGroups {
 public:
  /// Checks `input` [rows, depth], `weight` [groups, features, depth] and `group_sizes`. Throws Invalid.
  explicit RowGroups(Problem& problem);

  /// That of the group after the last is the first row that is left over.
  std::int64_t first_row(std::int64_t group) const { return (*first_rows_)[group]; }
  std::optional<std::int64_t> group_of(std::int64_t row) const;

  /// Draws `group_sizes`, and gives the number of rows.
  static std::int64_t draw_sizes(Draw& draw, std::int64_t groups);

 private:
  std::shared_ptr<const std::vector<std::int64_t>> first_rows_;
};

}  // namespace opdiff
