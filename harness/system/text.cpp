#include "harness/system/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace opdiff {
namespace {

constexpr std::size_t kLongestQuote = 120;

// Edit distance, in which swapping two neighbours is one edit.
std::size_t distance(const std::string& a, const std::string& b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1])});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::optional<std::int64_t> integer_in(std::string_view word) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  return error == std::errc() && end == word.data() + word.size() ? std::optional(number) : std::nullopt;
}

std::string in_quotes(std::string_view text) {
  return fmt::format("\"{}{}\"", text.substr(0, kLongestQuote), text.size() > kLongestQuote ? "..." : "");
}

std::string unknown_name(std::string_view kind, std::string_view name, const std::vector<std::string>& known) {
  std::string message = fmt::format("unknown {} {}", kind, in_quotes(name));
  if (known.empty()) return message + "; there are none";
  const std::string typed = lower_case(name.substr(0, kLongestQuote));
  const auto remoteness = [&](const std::string& choice) {
    // "kernel" is nearer to "kernel_size" than its edit distance says.
    const bool part = typed.size() > 2 && (choice.starts_with(typed) || typed.starts_with(choice));
    return static_cast<double>(distance(typed, lower_case(choice))) / (part ? 3 : 1);
  };
  message += fmt::format("; did you mean \"{}\"?", *std::ranges::min_element(known, {}, remoteness));
  if (known.size() > 1 && known.size() <= 10) message += fmt::format(" (one of {})", fmt::join(known, ", "));
  return message;
}

std::string bytes_text(double bytes) {
  if (bytes < 1024) return counted(static_cast<std::int64_t>(bytes), "byte");
  const char* prefix = "KMGTPE";
  for (bytes /= 1024; bytes >= 1024 && prefix[1] != '\0'; bytes /= 1024) ++prefix;
  return fmt::format("{:.1f} {}iB", bytes, *prefix);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace opdiff
