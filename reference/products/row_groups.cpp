#include "reference/products/row_groups.hpp"

namespace opdiff {

RowGroups::RowGroups(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor sizes = problem.input("group_sizes");
  require(input.rank() == 2 && weight.rank() == 3 && input.size(1) == weight.size(2),
          "\"input\" and \"weight\" have the shapes {} and {}, but need [rows, depth] and [groups, features, depth]",
          input.shape(), weight.shape());
  const std::int64_t rows = input.size(0);
  const std::int64_t groups = weight.size(0);
  // The sizes are read here, since they decide whether the case is valid.
  constexpr std::int64_t kMostGroups = 1 << 20;
  require(0 < groups && groups <= kMostGroups, "there are {} groups, but must be from 1 to {}", groups, kMostGroups);
  require(sizes.shape() == Dims{groups}, "\"group_sizes\" has the shape {}, but there are {} groups", sizes.shape(),
          groups);
  problem.default_fill(sizes, Fill::integers(rows / groups, rows / groups));

  std::vector<std::int64_t> first_rows{0};
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::int64_t size = sizes.integer(group);
    require(size >= 0, "\"group_sizes\" holds {}, but a size must not be negative", size);
    require(size <= rows - first_rows.back(), "\"group_sizes\" adds up to more than the {} rows of \"input\"", rows);
    first_rows.push_back(first_rows.back() + size);
  }
  first_rows_ = std::make_shared<const std::vector<std::int64_t>>(std::move(first_rows));
}

std::optional<std::int64_t> RowGroups::group_of(std::int64_t row) const {
  if (row >= first_rows_->back()) return std::nullopt;
  return std::ranges::upper_bound(*first_rows_, row) - first_rows_->begin() - 1;
}

std::int64_t RowGroups::draw_sizes(Draw& draw, std::int64_t groups) {
  const DType type = draw.pick({DType::i64, DType::i32});
  if (draw.chance(0.25)) {
    const std::int64_t most = draw.size_or_zero(12);
    draw.input("group_sizes", {groups}, Fill::integers(0, most), type);
    return groups * most;
  }
  // The sizes of a permutation have a known sum, so no row is left over.
  const std::int64_t least = draw.chance(0.5) && groups > 1 ? 0 : draw.size(18);
  const Fill shuffled{Fill::Kind::permutation, static_cast<double>(least), static_cast<double>(least + groups - 1)};
  draw.input("group_sizes", {groups}, shuffled, type);
  return groups * least + groups * (groups - 1) / 2;
}

}  // namespace opdiff
