#include "reports/printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "reports/json.hpp"

namespace opdiff {
namespace {

/// U+FFFE and U+FFFF are here because XML forbids them.
bool is_hidden(char32_t c) {
  const bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
  const bool breaks_or_reorders = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return control || breaks_or_reorders || c == 0xfffe || c == 0xffff;
}

/// The first character of valid UTF-8.
std::string_view first_character(std::string_view text) {
  return text.substr(0, std::max(1, std::countl_one(static_cast<unsigned char>(text[0]))));
}

char32_t code_point(std::string_view character) {
  char32_t code = character[0] & (character.size() == 1 ? 0x7f : 0x7f >> character.size());
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3f);
  return code;
}

}  // namespace

std::string printable(std::string_view text) {
  const std::string valid = valid_utf8(text);
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const std::string_view character = first_character(rest);
    const auto code = static_cast<unsigned>(code_point(character));
    if (!is_hidden(code)) {
      shown += character;
    } else {
      shown += code < 0x100 ? fmt::format("\\x{:02x}", code) : fmt::format("\\u{:04x}", code);
    }
    rest.remove_prefix(character.size());
  }
  return shown;
}

std::string abridged(std::string text) {
  constexpr std::size_t kEachEnd = 2048;
  if (text.size() <= 2 * kEachEnd) return text;
  return fmt::format("{} [{} bytes left out] {}", text.substr(0, kEachEnd), text.size() - 2 * kEachEnd,
                     text.substr(text.size() - kEachEnd));
}

std::vector<std::string> printable_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::string line(text.substr(0, text.find('\n')));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (line.ends_with('\r')) line.pop_back();
    std::ranges::replace(line, '\t', ' ');
    lines.push_back(printable(line));
  }
  return lines;
}

}  // namespace opdiff
