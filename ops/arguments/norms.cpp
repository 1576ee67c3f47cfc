#include "ops/arguments/norms.hpp"

namespace opdiff::arguments {
namespace {

void require_parameters(const Call& call, const Sizes& shape) {
  for (const char* name : {"running_mean", "running_var", "weight", "bias"}) {
    require(!call.has_input(name) || shape_of(call, name) == shape,
            "a parameter or running statistic has the wrong shape");
  }
}

/// The input's, with parameters for each channel.
Sizes shape_with_channels(const Call& call) {
  Sizes shape = shape_of(call, "input");
  require(shape.size() >= 2, "input needs a batch axis and a channel axis");
  require_parameters(call, {shape[1]});
  return shape;
}

}  // namespace

Index first_normalized_axis(const Call& call) {
  const Sizes shape = shape_of(call, "input");
  const Sizes normalized = call.integers("normalized_shape");
  const Index first = std::ssize(shape) - std::ssize(normalized);
  require(!normalized.empty() && first >= 0 && sizes_from(shape, first) == normalized,
          "normalized_shape must be the last of the input's sizes");
  require_parameters(call, normalized);
  return first;
}

void check_group_norm(const Call& call) {
  const Index channels = shape_with_channels(call)[1];
  const Index groups = call.integer("num_groups");
  require(groups > 0 && channels % groups == 0, "num_groups must be positive, and divide the channels");
}

Index check_batch_norm(const Call& call) {
  const Sizes shape = shape_with_channels(call);
  const Index count = shape[0] * element_count(sizes_from(shape, 2));
  require(call.real("eps") >= 0, "eps must not be negative");
  require(call.has_input("running_mean") == call.has_input("running_var"),
          "running_mean and running_var come together");
  require(call.flag("training") || call.has_input("running_mean"), "inference needs running_mean and running_var");
  require(!call.flag("training") || count != 1, "training needs more than one value in each channel");
  return count;
}

void check_local_response_norm(const Call& call) {
  require(call.input("input").ndim >= 3, "input needs a batch axis, a channel axis and at least one more");
  require(call.integer("size") > 0, "size must be positive");
}

}  // namespace opdiff::arguments
