// A change to the registry that only a user's op makes.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

/// Registers the op in place of any of its name, and says whether there was one.
bool replace_op(Op op);

}  // namespace opdiff
