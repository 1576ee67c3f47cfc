// The outputs and gradients of one case of a user's op.
#pragma once

#include "harness/user_ops/reference.hpp"

namespace opdiff {

/// Throws Invalid if the case broadcasts an input that its op updates.
void require_updatable(const Case& test);

/// `shapes` is what the op's function of that name gave. Throws Invalid if that cannot be right.
void state_outputs(std::vector<Array> shapes, bool has_backward, const std::shared_ptr<UserReference>& reference,
                   Case& test);

}  // namespace opdiff
