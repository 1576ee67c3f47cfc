// Varying a case, and checking the backend's answer to it.
#pragma once

#include "tests/cudnn/query.hpp"
#include "tests/support/catch.hpp"

namespace opdiff::cudnn::test {

using plugin::kBF16, plugin::kF16, plugin::kF32, plugin::kF64;

inline Case with(Case changed, const char* name, std::vector<double> values) {
  changed.numbers[name] = std::move(values);
  return changed;
}

inline Case with_input(Case changed, const char* name, Input input) {
  changed.inputs[name] = std::move(input);
  return changed;
}

inline Case in(DLDataType dtype, Case changed) {
  changed.dtype = dtype;
  return changed;
}

inline Answer accepted(const Case& asked) {
  Answer answer = query(asked);
  INFO(asked.op << " in " << int{asked.dtype.bits} << " bits: " << answer.message);
  CHECK(answer.status == OPDIFF_OK);
  return answer;
}

inline void refused(const Case& asked, opdiff_status status, const char* reason) {
  const Answer answer = query(asked);
  INFO("expected \"" << reason << "\" in \"" << answer.message << '"');
  CHECK(answer.status == status);
  CHECK(answer.message.find(reason) != std::string::npos);
}

inline void declined(const Case& asked, const char* reason) { refused(asked, OPDIFF_UNSUPPORTED, reason); }

}  // namespace opdiff::cudnn::test
