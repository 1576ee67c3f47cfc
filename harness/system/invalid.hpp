// The exception for bad input, which ends a command with status 2 or makes a case one that must be rejected.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace opdiff {

/// Arguments that break an op's contract, or a stated limit.
struct Invalid : std::runtime_error {
  explicit Invalid(const std::string& message, std::vector<std::int64_t> named = {})
      : std::runtime_error(message), numbers(std::move(named)) {}

  /// The sizes and the other integers that the message names. The shrinker mends a case with them.
  std::vector<std::int64_t> numbers;
};

}  // namespace opdiff
