// The check of the version that a library's table begins with.
#pragma once

#include <opdiff/opdiff.h>

#include <cstring>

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

}  // namespace opdiff
