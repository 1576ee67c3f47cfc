// The ways in which a case differs from the plainest one of its op. Each is something that a bug may depend on.
#pragma once

#include "harness/fuzz/sketch.hpp"

namespace opdiff {

struct Trait {
  std::string key;   ///< Free of values, so that it is the same in other cases that have the trait.
  std::string text;  ///< As in "stride 2".
  /// Takes it out of the sketch that has it. The result may be no case.
  std::function<void(Sketch&)> remove;
};

std::vector<Trait> traits_of(const Sketch& sketch);

/// Settled, and mended if need be.
std::optional<Sketch> without_trait(Sketch sketch, const Trait& trait);

}  // namespace opdiff
