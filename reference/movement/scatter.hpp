// Sums whose terms are sent along one axis by an index: what scatter_add and index_add compute, and the gradients of
// gather and embedding.
#pragma once

#include "reference/common/lines.hpp"

namespace opdiff {

struct Scatter {
  Dims shape;  ///< Of the result.
  int dim;
  std::int64_t terms;  ///< How many each line has.
  /// Where term `j` of the line through `at` goes; nowhere if negative.
  std::function<std::int64_t(const Dims& at, std::int64_t j)> target;
  std::function<Num(const Dims& at, std::int64_t j)> term;
  Tensor base;  ///< What the terms are added to, if not zero.
};

Slicing scattered(const Scatter& scatter);

/// Indices into `size` elements. Some crowd onto a few of those, so that many writes collide.
void draw_indices(Draw& draw, const std::string& name, const Dims& shape, std::int64_t size);

}  // namespace opdiff
