// The outputs and gradients of one case of a user's op.
#pragma once

#include "harness/user_ops/reference.hpp"

namespace opdiff {

/// Whether this machine can hold a reference of the inputs, and of these outputs.
bool fits_in_memory(const Problem& problem, const std::vector<Array>& outputs);

/// Throws Invalid if the case broadcasts an input that its op updates.
void require_updatable(const Case& test);

/// `shapes` is what the op's function of that name gave. Throws Invalid if that cannot be right.
/// `upstreams` is as Op::upstreams, and is absent if the op has no backward pass.
void state_outputs(std::vector<Array> shapes, const std::optional<std::vector<std::string>>& upstreams,
                   const std::shared_ptr<UserReference>& reference, Case& test);

}  // namespace opdiff
