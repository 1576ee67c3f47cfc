// The timings of `opdiff bench` as text.
#pragma once

#include "reports/result.hpp"

namespace opdiff {

/// A row for each case and pass, and a column for each backend. Empty if nothing was timed.
std::string speed_table(const Report& report);

}  // namespace opdiff
