// What `opdiff selftest` prints of its mutants.
#pragma once

#include "harness/selftest/mutation.hpp"

namespace opdiff {

/// In Markdown: the counts, each mutant that survived, and the weakest bounds. Returns how many survived.
std::int64_t print_mutants(std::vector<Target> targets);

}  // namespace opdiff
