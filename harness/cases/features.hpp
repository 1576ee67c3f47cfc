// What a case uses that the first version of the plug-in interface did not have. A backend written for that version
// could overlook it and give a wrong answer, so it gets the case only if it opts in. opdiff.h lists the features.
#pragma once

#include <set>

#include "harness/cases/case.hpp"

namespace opdiff {

inline constexpr const char* kMixedDTypes = "mixed_dtypes";

/// The first input that should have the case's dtype, in the eyes of such a backend, but has another. Null if none.
const Operand* input_of_another_dtype(const Case& test);

std::set<std::string> features_of(const Case& test);

}  // namespace opdiff
