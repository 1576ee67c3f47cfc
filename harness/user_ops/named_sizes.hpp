// The sizes that a schema names: those of a given case, and those of a random one.
#pragma once

#include "harness/user_ops/schema.hpp"

namespace opdiff {

/// Holds the inputs to the schema's axes, and gives indices that have limits their fill. Throws Invalid.
void apply_forms(const Schema& schema, Problem& problem);

/// Where the schema names no axes, it guesses, so the op may well refuse the result.
/// No input gets NaNs, infinities or extremes, since such a reference cannot say where right kernels differ on them.
void draw_arguments(const Schema& schema, Draw& draw);

}  // namespace opdiff
