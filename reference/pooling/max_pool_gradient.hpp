// The gradient of a max pool: each window's goes to its largest element.
//
// Among tied maxima any routing is right, and no output says which a kernel took. So a tied element may get anything
// between the least and the most that its windows could send it, and elements that ties connect must together get what
// their windows send. The second check needs a plane at a time, so planes too large for a slice go without it.
#pragma once

#include "reference/pooling/pooling.hpp"

namespace opdiff {

Slicing max_pool_gradient(const Pooling& pooling, const Tensor& input, const Tensor& grad);

}  // namespace opdiff
