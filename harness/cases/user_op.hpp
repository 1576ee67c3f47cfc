// Ops that come from a user's file. Unlike a built-in op, one needs the whole case, and may be broken.
#pragma once

#include "harness/cases/case.hpp"

namespace opdiff {

/// Takes the place of Op::define. It throws Invalid as that does, or sets Case::broken.
using DefineCase = std::function<void(Case&)>;

/// It takes the place of a built-in op of its name, so that no release breaks it by gaining one.
void register_user_op(Op op, DefineCase define);
/// Whether a user's op has done so. The shipped cases and backends then mean another op by this name.
bool hides_built_in(const std::string& op);
/// Null for a built-in op.
const DefineCase* user_definition(const Op& op);

}  // namespace opdiff
