// Which backends a Python interpreter serves.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace opdiff {

inline constexpr std::array kFrameworks{"torch", "jax", "onnxruntime"};

inline bool is_framework(std::string_view name) { return std::ranges::find(kFrameworks, name) != kFrameworks.end(); }
inline bool needs_python(std::string_view library) { return library.ends_with(".py") || is_framework(library); }

}  // namespace opdiff
