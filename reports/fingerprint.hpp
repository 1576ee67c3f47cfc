// Whether two runs loaded the same code and data.
#pragma once

#include <string>
#include <string_view>

#include "reports/result.hpp"

namespace opdiff {

/// In place of a fingerprint, for code that was replaced while its run was using it.
inline constexpr std::string_view kChangedDuringRun = "changed during the run";
/// In place of a fingerprint, for a file that the backend wrote itself. It is no part of what is tested.
inline constexpr std::string_view kWrittenByBackend = "written by the backend";

/// A hash of a file's contents. Empty if it is no plain file, or cannot be read.
std::string fingerprint_of(const std::string& path);

/// The path of a file of `earlier` that differs in `later`, where it is sought by its path and then by its name. One
/// that `later` lacks is compared with what is on the disk now, and `may_be_gone` says whether it need be there.
/// Empty if none differs.
std::string changed_file(const LoadedFiles& earlier, const LoadedFiles& later, bool may_be_gone);

}  // namespace opdiff
