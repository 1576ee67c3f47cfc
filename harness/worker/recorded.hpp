// The `recorded` backend: its outputs are .npy files that some other program saved.
#pragma once

#include <opdiff/opdiff.h>

#include <string_view>

namespace opdiff {

/// The path of each output's file reaches it as a text attr of this name, followed by the output's.
inline constexpr std::string_view kRecordedPrefix = "recorded.";
/// An attr of this name, followed by an output's, has the output's dtype, which a .npy file may hold as its npy_dtype.
inline constexpr std::string_view kDTypePrefix = "dtype.";

const opdiff_backend* recorded_backend();

}  // namespace opdiff
