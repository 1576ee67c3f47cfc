// The screens of embedding and its gradient, a row at a time.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

Screen screen_of_lookups(const Tensor& indices, const Tensor& weight);
/// The row `frozen` gets nothing.
Screen screen_of_lookup_sums(const Tensor& indices, const Tensor& grad, const Dims& shape, std::int64_t frozen);

}  // namespace opdiff
