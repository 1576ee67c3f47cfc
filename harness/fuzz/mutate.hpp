// Pushes a valid case toward where kernels break in the field. No op is known here by name.
#pragma once

#include "harness/fuzz/resize.hpp"

namespace opdiff {

/// A valid case one mutation away, or the same if the mutation gave none that is valid and cheap.
Sketch mutated(const Sketch& sketch, Draw& draw);

/// With that size at a GPU's launch limit, and the others tiny, if that is valid and not too costly.
std::optional<Sketch> widened(const Sketch& sketch, const Slot& size, Draw& draw);

/// A case one step outside the op's contract, or the same if the steps that were tried are all within it.
Sketch invalidated(const Sketch& sketch, Draw& draw);

}  // namespace opdiff
