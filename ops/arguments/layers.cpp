#include "ops/arguments/layers.hpp"

namespace opdiff::arguments {

Sizes matmul_shape(const Call& call) {
  const Sizes input = shape_of(call, "input");
  const Sizes other = shape_of(call, "other");
  require(!input.empty() && !other.empty(), "matmul takes no scalars");
  const Sizes a = input.size() == 1 ? join({1}, input) : input;
  const Sizes b = other.size() == 1 ? join(other, {1}) : other;
  require(a.back() == b.end()[-2], "the inner sizes of input and other differ");
  Sizes shape = broadcast(sizes_between(a, 0, -2), sizes_between(b, 0, -2));
  if (input.size() > 1) shape.push_back(a.end()[-2]);
  if (other.size() > 1) shape.push_back(b.back());
  return shape;
}

Sizes linear_shape(const Call& call) {
  const Sizes input = shape_of(call, "input");
  const Sizes weight = shape_of(call, "weight");
  require(!input.empty(), "input must not be a scalar");
  require(weight.size() == 1 || weight.size() == 2, "weight must be a vector or a matrix");
  require(input.back() == weight.back(), "the last sizes of input and weight differ");
  const Sizes features = sizes_between(weight, 0, -1);
  const Sizes bias = call.has_input("bias") ? shape_of(call, "bias") : Sizes();
  require(bias.empty() || bias == features, "bias must be a scalar, or have one value for each output feature");
  return join(sizes_between(input, 0, -1), features);
}

}  // namespace opdiff::arguments
