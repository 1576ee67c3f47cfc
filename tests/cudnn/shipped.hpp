// The backend's answers to the cases that come with opdiff.
#pragma once

#include "tests/cudnn/query.hpp"

namespace opdiff::cudnn::test {

struct Shipped {
  std::string suite, name, op;
  bool must_be_rejected = false;
  Answer answer;
};

/// Whether cuDNN compiles the op's kernels at run time. Such ops are tested apart, since they need a driver's library.
bool is_compiled(const std::string& op);

/// Each case of the suites that the GPU job runs, if the backend offers its op and that is not compiled. They are
/// planned once.
const std::vector<Shipped>& shipped_cases();
/// The same for the compiled ops. Planning one takes up to a tenth of a second, so it takes each `step`th case.
std::vector<Shipped> shipped_compiled_cases(int step);

}  // namespace opdiff::cudnn::test
