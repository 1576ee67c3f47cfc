// The backend's answers to the cases that come with opdiff.
#pragma once

#include "tests/cudnn/query.hpp"

namespace opdiff::cudnn::test {

struct Shipped {
  std::string suite, name, op;
  bool must_be_rejected = false;
  Answer answer;
};

/// Each case of the suites that the GPU job runs, if the backend offers its op. They are planned once.
const std::vector<Shipped>& shipped_cases();

}  // namespace opdiff::cudnn::test
