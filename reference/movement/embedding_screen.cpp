#include "reference/movement/embedding_screen.hpp"

#include "harness/screen/tiling.hpp"

namespace opdiff {
namespace {

// `formula` gets indices of a matrix that stay within one row.
Screen screen_of_rows(const Dims& shape, double terms, const VectorFormula& formula) {
  if (shape[1] < kShortestVector || shape[1] > kLargestSlice) return {};
  const Blocks rows = Blocks::of_items(shape[0], shape[1]);
  const auto estimate = [=](std::int64_t block) {
    Estimates estimates({rows.first(block) * shape[1], rows.length(block) * shape[1]});
    for (std::int64_t row = rows.first(block); row < rows.first(block) + rows.length(block); ++row) {
      for_each_index_vector(shape, row * shape[1], shape[1],
                            [&](const IndexVector& at) { put(estimates, at, formula(at)); });
    }
    return estimates;
  };
  return {rows.count(), cost_of_lanes(4 * terms, rows.count()), true, estimate};
}

// The lanes of a tensor whose last axis is that of `at`, in another row.
NumVector in_row(const Tensor& tensor, std::int64_t row, const IndexVector& at) {
  return tensor(IndexVector{&tensor.shape(), unravel(row * tensor.size(-1) + at[1], tensor.shape()), at.count});
}

}  // namespace

Screen screen_of_lookups(const Tensor& indices, const Tensor& weight) {
  const Dims shape{element_count(indices.shape()), weight.size(1)};
  return screen_of_rows(shape, element_count(shape), [=](const IndexVector& at) {
    return in_row(weight, static_cast<std::int64_t>(indices.flat(at[0]).value), at);
  });
}

Screen screen_of_lookup_sums(const Tensor& indices, const Tensor& grad, const Dims& shape, std::int64_t frozen) {
  const std::int64_t count = element_count(indices.shape());
  if (count > kLargestSlice) return {};
  std::vector<std::pair<std::int64_t, std::int64_t>> uses;  // A row, and the lookup that read it.
  for (std::int64_t lookup = 0; lookup < count; ++lookup) {
    const auto row = static_cast<std::int64_t>(indices.flat(lookup).value);
    if (row != frozen) uses.emplace_back(row, lookup);
  }
  std::ranges::sort(uses);
  return screen_of_rows(shape, element_count(shape) + element_count(grad.shape()), [=](const IndexVector& at) {
    auto use = std::ranges::lower_bound(uses, std::pair(at[0], std::int64_t{0}));
    if (use == uses.end() || use->first != at[0]) return NumVector(0);
    SumVector sums;
    for (; use != uses.end() && use->first == at[0]; ++use) sums.add(in_row(grad, use->second, at));
    return sums.as_output();
  });
}

}  // namespace opdiff
