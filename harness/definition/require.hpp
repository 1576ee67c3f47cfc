// Refusing bad arguments, with a message for people and its numbers for programs.
#pragma once

#include <fmt/core.h>

#include "harness/numerics/dims.hpp"

template <>
struct fmt::formatter<opdiff::Dims> : fmt::formatter<fmt::string_view> {
  auto format(const opdiff::Dims& dims, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", opdiff::to_string(dims));
  }
};

namespace opdiff {

/// Throws Invalid. Pass a shape as the Dims that it is, so that its sizes are among the numbers.
template <class... Values>
[[noreturn, gnu::cold]] void refuse(fmt::format_string<const Values&...> message, const Values&... values) {
  std::vector<std::int64_t> numbers;
  [[maybe_unused]] const auto note = [&]<class Value>(const Value& value) {
    if constexpr (std::is_integral_v<Value>) numbers.push_back(value);
    if constexpr (std::is_same_v<Value, Dims>) numbers.insert(numbers.end(), value.begin(), value.end());
  };
  (note(values), ...);
  throw Invalid(fmt::format(message, values...), std::move(numbers));
}

/// Refuses unless a condition holds.
template <class... Values>
void require(bool holds, fmt::format_string<const Values&...> otherwise, const Values&... values) {
  if (!holds) refuse<Values...>(otherwise, values...);
}

}  // namespace opdiff
