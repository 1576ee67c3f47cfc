// Any text is either refused with a std::runtime_error, or read as a report.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <stdexcept>

#include "reports/read.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {  // NOLINT(readability-identifier-naming)
  static const int file = memfd_create("report", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, bytes, size, 0) != static_cast<ssize_t>(size)) std::abort();
  try {
    opdiff::read_report("/proc/self/fd/" + std::to_string(file));
  } catch (const std::runtime_error&) {
    return 0;
  }
  return 0;
}
