// The rules that sort a difference from the baseline into a regression, a known failure, a fix or a note.
#pragma once

#include <optional>
#include <vector>

#include "reports/result.hpp"

namespace opdiff {

/// `old` is null for a result that the baseline lacks. Gives nothing where there is nothing to say.
/// `revision` is the baseline's.
std::optional<Change> change_of(const Result* old, const Result& now, int revision);

/// For a pass or a finding of the baseline that has no counterpart.
Change vanishing_of(const Result& old, bool other_variant_checked, const Environment& now);

std::vector<EnvironmentChange> environment_changes(const Environment& old, const Environment& now);

}  // namespace opdiff
