// Adds an operation of the graph API to a plan, on the engine that the variant names or on a strict one.
#pragma once

#include "ops/cudnn/library.hpp"

namespace opdiff::cudnn {

struct Operation {
  /// The output that it computes. A variant is "RESULT:ENGINE", and runs the case's other operations as by default.
  std::string result;
  /// One, or several that cuDNN fuses.
  std::vector<Descriptor> descriptors;
  /// The id of each one's tensor is its place here, counted from 1.
  std::vector<Operand> operands;
  /// Whether all that it reads is finite. Not for `query`.
  std::function<bool()> reads_finite;
  /// Optional. It throws if the installation is why there is no engine, which would otherwise pass for a skip.
  std::function<void()> explain_no_engine;
};

/// With the option `all` and no variant named yet, this offers the variants instead.
void add_operation(Plan& plan, const Library& library, const Operation& operation);

}  // namespace opdiff::cudnn
