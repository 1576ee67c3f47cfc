// Which backends a Python interpreter serves.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace opdiff {

inline constexpr std::array kFrameworks{"torch", "jax", "onnxruntime", "openvino"};
/// In place of an ops file, for the op that the Python package itself defines.
inline constexpr std::string_view kGraphLibrary = "opdiff.graphs";

inline bool is_framework(std::string_view name) { return std::ranges::find(kFrameworks, name) != kFrameworks.end(); }
inline bool needs_python(std::string_view library) {
  return library.ends_with(".py") || is_framework(library) || library == kGraphLibrary;
}

}  // namespace opdiff
