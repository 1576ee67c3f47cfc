// All that is done for one case on one backend: its variants, their repeats, and the confirmation of a failure.
#pragma once

#include "harness/runner/attempt.hpp"

namespace opdiff {

/// One outcome for each variant, and never none. `Result::reproduce` is the caller's to fill in.
std::vector<Outcome> check(Case& test, Backend& backend, const CheckOptions& options);

}  // namespace opdiff
