// Case names and backends' messages may hold any bytes. Every format shows them through these.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace opdiff {

/// Invalid UTF-8 becomes U+FFFD. Controls, line breaks and the marks that reorder text are spelled out, as in `\x1b`.
std::string printable(std::string_view text);

/// A backend's text, which may be of any length. Past 4 KiB, it keeps the start and the end.
std::string abridged(std::string text);

/// Each line of `text`, made printable.
std::vector<std::string> printable_lines(std::string_view text);

}  // namespace opdiff
