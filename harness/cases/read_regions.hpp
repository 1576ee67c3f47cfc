// The "regions" of an input.
#pragma once

#include "harness/cases/field.hpp"
#include "harness/definition/operand.hpp"

namespace opdiff {

/// `operand` has its dtype and its shape.
std::vector<Region> read_regions(const Field& field, const Operand& operand);

}  // namespace opdiff
