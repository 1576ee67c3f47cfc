// The screen of any output that is a product of matrices.
#pragma once

#include "harness/definition/screen.hpp"
#include "harness/definition/tensor.hpp"

namespace opdiff {

/// output[batch, i, j] = bias[j] + the sum over the batch's pairs, and over k, of a[i, k] * b[j, k].
struct Contraction {
  /// Steps are in the tensor's row-major positions.
  struct Factor {
    Tensor tensor;
    std::int64_t lines;
    std::int64_t line_step;
    std::int64_t term_step;
  };
  /// Where a matrix of each factor starts.
  using Pair = std::array<std::int64_t, 2>;

  Factor a;
  Factor b;
  std::int64_t depth;
  Tensor bias;
  std::int64_t batches = 1;
  std::int64_t pair_count = 1;  ///< In each batch.
  std::function<std::vector<Pair>(std::int64_t batch)> pairs = [](std::int64_t) { return std::vector<Pair>(1); };

  Screen screen() const;
};

}  // namespace opdiff
