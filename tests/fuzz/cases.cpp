// Any text is either refused as Invalid, the one exception that gets a file and line, or gives cases.
#include "harness/cases/case_file.hpp"
#include "harness/cases/sweep.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {  // NOLINT(readability-identifier-naming)
  using namespace opdiff;
  try {
    for (const WrittenCase& written : split_cases({bytes, size})) {
      const Sweep sweep(Json::parse(written.text, nullptr, true, true));
      if (sweep.count() == 0 || sweep.count() > kMostCases) continue;
      const auto test = build_case(sweep.expand(sweep.count() - 1), "no-such-folder/cases.json");
      test->work();
      test->hash();
    }
  } catch (const Invalid&) {
    return 0;
  }
  return 0;
}
