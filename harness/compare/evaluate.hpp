// Runs the reference over a sample, in batches and on several threads, and sets the backend's values beside it.
#pragma once

#include "harness/compare/element.hpp"
#include "harness/compare/sample.hpp"

namespace opdiff {

/// A backend's outputs. It is called from several threads.
class OutputReader {
 public:
  virtual ~OutputReader() = default;
  /// The values at these row-major positions.
  virtual std::vector<double> read(const Output& output, std::span<const std::int64_t> positions) = 0;
  /// The same for a tile, row by row.
  virtual void read_tile(const Output& output, const Tile& tile, double* values);
};

struct Evaluation {
  const Problem& problem;
  const Output& output;
  const Sample& sample;
  Arithmetic arithmetic;
  OutputReader* reader = nullptr;  ///< With none, an element has the reference's first answer, and no actual value.
  bool trace = false;              ///< Fills in Element::crossed.
};

/// The largest Sum::spread over a fixed part of the sample. Under `transform`, only a convolution's is not 0.
double largest_spread(const Evaluation& evaluation);

/// `visit` gets batches in any order, from several threads at once, until it returns false.
void evaluate(const Evaluation& evaluation, const std::function<bool(std::span<const Element>)>& visit);

}  // namespace opdiff
