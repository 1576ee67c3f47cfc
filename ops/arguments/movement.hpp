// The arguments of permute and cat.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

/// For each axis of the output, the input's.
Sizes permutation(const Call& call);

struct Joining {
  struct Part {
    std::string name;
    Index start, length;  ///< Along `axis` of the output.
  };

  explicit Joining(const Call& call);

  std::vector<Part> parts;
  Sizes shape;  ///< Of the output.
  Index axis = 0;
};

}  // namespace opdiff::arguments
