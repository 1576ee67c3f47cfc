// How the host reads a library's table: its version, and its lists of names.
#pragma once

#include <opdiff/opdiff.h>

#include <cstring>
#include <sstream>

#include "harness/definition/problem.hpp"

namespace opdiff {

/// A copy in which the members that an older library lacks are null. Throws Invalid for a version that cannot load.
template <class Table>
Table compatible_copy(const Table& table) {
  require(table.abi_major == OPDIFF_ABI_MAJOR && table.abi_minor <= OPDIFF_ABI_MINOR,
          "it was built for version {}.{} of the plug-in interface, and this opdiff has {}.{}", table.abi_major,
          table.abi_minor, OPDIFF_ABI_MAJOR, OPDIFF_ABI_MINOR);
  Table copy{};
  std::memcpy(&copy, &table, std::min(table.struct_size, sizeof copy));
  return copy;
}

/// Of a list that is separated by spaces, and may be null.
inline std::vector<std::string> words_of(const char* text) {
  std::istringstream stream(text == nullptr ? "" : text);
  std::vector<std::string> words;
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

}  // namespace opdiff
