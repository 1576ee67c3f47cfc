// Ops that come from a user's file. Unlike a built-in op, one needs the whole case, and may be broken.
#pragma once

#include "harness/cases/case.hpp"

namespace opdiff {

/// Takes the place of Op::define. It throws Invalid as that does, or sets Case::broken.
using DefineCase = std::function<void(Case&)>;

void register_user_op(Op op, DefineCase define);
/// Null for a built-in op.
const DefineCase* user_definition(const Op& op);

}  // namespace opdiff
