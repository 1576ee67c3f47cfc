// Learns, by running a reference that has no bounded number, what its error bound depends on.
#pragma once

#include <functional>

#include "harness/worker/ops_protocol.hpp"

namespace opdiff {

/// One output of a reference. Each list has a number for each element.
struct Measurement {
  std::vector<double> value;        ///< From the run in f64.
  std::vector<double> single;       ///< From the run in f32.
  std::vector<double> sensitivity;  ///< How far it moves for each unit of random relative error in the inputs.
  std::vector<double> terms;        ///< About how many input elements it depends on, rounded up.
};

/// Runs the reference on these inputs, with floats of this dtype, and gives the outputs' values. Where `may_fail`,
/// it gives none if the reference refuses the inputs.
using RunReference = std::function<std::vector<Array>(std::vector<Array> inputs, DType dtype, bool may_fail)>;

/// `u` is the unit roundoff of a right kernel's arithmetic.
std::vector<Measurement> measure(const std::vector<Array>& inputs, double u, const RunReference& run);

}  // namespace opdiff
