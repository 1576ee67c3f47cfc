// The reference of one case of a user's op. It runs when its first element is needed, and is then kept.
#pragma once

#include "harness/cases/case.hpp"
#include "harness/user_ops/measured_bound.hpp"
#include "harness/user_ops/ops_file.hpp"

namespace opdiff {

class UserReference {
 public:
  /// `question` has the op and the attrs. The case owns this, through its formulas.
  UserReference(OpsFile& file, OpQuestion question, double seconds, Case& test)
      : file_(file), question_(std::move(question)), seconds_(seconds), test_(test) {}

  /// Throws BrokenReference.
  Num at(const std::string& output, bool is_gradient, std::int64_t position);

 private:
  struct Pass {
    std::once_flag once;
    std::exception_ptr failure;
    std::map<std::string, MeasuredBound> outputs;
  };

  std::vector<Array> inputs_of(bool backward);
  std::vector<Array> run(bool backward, std::vector<Array> inputs, DType dtype, bool may_fail);
  void measure_pass(bool backward, Pass& pass);

  OpsFile& file_;
  OpQuestion question_;
  double seconds_;
  Case& test_;
  std::array<Pass, 2> passes_;
};

}  // namespace opdiff
