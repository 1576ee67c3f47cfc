// A case's inputs and attrs, as a result shows them.
#pragma once

#include "harness/cases/case.hpp"
#include "reports/result.hpp"

namespace opdiff {

/// Sets `inputs` and `attrs`. It leaves out upstream gradients, and attrs that have their default.
void describe_arguments(const Case& test, Result& result);

}  // namespace opdiff
