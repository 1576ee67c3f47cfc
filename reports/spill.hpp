// One bad kernel can fail 100,000 cases, and their heat maps would take gigabytes. Most then wait on the disk.
#pragma once

#include <string>

#include "reports/result.hpp"

namespace opdiff {

/// For a result that is final. Once this process has kept 16 MiB of plots, it moves the result's JSON to a temporary
/// file and frees its plots. `result_json` gives the same text either way. Any thread may call it.
void spill_plots(Result& result);

/// The JSON of a result whose `spilled_at` is set.
std::string spilled_json(const Result& result);

}  // namespace opdiff
