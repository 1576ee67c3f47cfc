// Splits a case file into the text of its cases, so that a suite need not be held as JSON.
#pragma once

#include <string>
#include <vector>

namespace opdiff {

inline constexpr std::size_t kLargestCaseFile = 64 << 20;

struct WrittenCase {
  std::string text;
  int line = 0;
};

/// Checks the syntax, the limits and the top-level keys. Throws Invalid with the line, but not the file's name.
std::vector<WrittenCase> split_cases(const std::string& text);

std::string read_case_file(const std::string& path);

}  // namespace opdiff
