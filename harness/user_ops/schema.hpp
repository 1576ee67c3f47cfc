// An op's name, inputs and attrs, from one line in the style of PyTorch's operator schemas.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

/// Takes "scale(Tensor input, Tensor? bias, float alpha=1)". Throws Invalid.
Op parse_schema(const std::string& schema);

/// The inputs' names, and then the attrs'.
std::vector<std::string> parameter_names(const Op& op);

}  // namespace opdiff
