// A case's "inputs" and "attrs", read by what its op declares.
#pragma once

#include "harness/cases/case.hpp"
#include "harness/cases/field.hpp"

namespace opdiff {

Attr read_attr(const Field& field, const AttrSpec& spec);

/// Fills in the problem's operands and attrs, all but the upstream gradient. What this refuses is a fault of the file.
void read_arguments(const Field& root, Case& test);

/// Checks dtypes and choices, and runs the op's `define`. What this refuses, a backend must refuse too.
void define_problem(Case& test);

}  // namespace opdiff
