// Words that messages share, and numbers in words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opdiff {

std::string lower_case(std::string_view text);

/// Nothing unless the whole word is one.
std::optional<std::int64_t> integer_in(std::string_view word);

/// In double quotes, cut short if it is long.
std::string in_quotes(std::string_view text);

/// As in `unknown op "cnov"; did you mean "conv"?`. A short list of choices is also given in full.
std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known);

template <class Names>
std::vector<std::string> as_strings(const Names& names) {
  return {names.begin(), names.end()};
}

/// As in "12.1 GiB".
std::string bytes_text(double bytes);

/// As in "1 element" and "3 elements".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace opdiff
