// All that is done for one case on one backend: its variants, their repeats, and the confirmation of a failure.
#pragma once

#include "harness/runner/attempt.hpp"

namespace opdiff {

/// One outcome for each variant, and never none. `Result::reproduce` is the caller's to fill in.
/// `hash` is the case's, if that is known: to work it out, all of its files are read.
std::vector<Outcome> check(Case& test, Backend& backend, const CheckOptions& options, std::string hash = "");

}  // namespace opdiff
