// The arguments of the activations.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

struct Range {
  double low, high;
};

Range hardtanh_range(const Call& call);
double softplus_beta(const Call& call);
bool gelu_is_by_tanh(const Call& call);

}  // namespace opdiff::arguments
