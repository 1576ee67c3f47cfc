// Sizes written as arithmetic, such as "2^31/K+1".
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace opdiff {

/// Integers, names, + - * / ^ and parentheses. Division rounds toward zero. Throws Invalid.
std::int64_t evaluate_size(std::string_view text, const std::function<std::int64_t(const std::string&)>& look_up);

}  // namespace opdiff
