// Any bytes are either refused as Invalid, or an array whose every element can be read.
#include "harness/inputs/npy.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {  // NOLINT(readability-identifier-naming)
  try {
    const opdiff::NpyArray array({bytes, size});
    for (std::int64_t position = 0; position < element_count(array.shape()); ++position) array.value(position);
  } catch (const opdiff::Invalid&) {
    return 0;
  }
  return 0;
}
