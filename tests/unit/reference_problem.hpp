// Runs an op's reference directly, with no case file and no backend.
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff::testing {

/// An op applied to inputs that are held in memory.
class ReferenceProblem {
 public:
  struct Input {
    std::string name;
    Dims shape;
    std::vector<double> values = {};  ///< In row-major order. With none, the op's default fill gives them.
  };

  /// Both throw Invalid where the op does. "grad_output" may be among the inputs.
  ReferenceProblem(std::string_view op, const std::vector<Input>& inputs, Attrs attrs = {}, DType dtype = DType::f64);
  ReferenceProblem(const Op& op, const Draw& draw, std::uint64_t seed);

  const std::vector<Output>& outputs() const { return problem_.outputs; }
  const Output& output(std::string_view name) const;
  /// Each element's right answers, in row-major order.
  std::vector<std::vector<Num>> candidates(std::string_view output) const;
  /// The first right answer of each element.
  std::vector<double> values(std::string_view output) const;
  /// The right answers of one element, at the cost of its slice alone.
  std::vector<Num> candidates_at(std::string_view output, const Dims& index) const;

  double input(std::string_view name, std::int64_t position) const;
  void set_input(std::string_view name, std::int64_t position, double value);

 private:
  Operand& add_operand(const std::string& name, const Dims& shape, DType dtype);
  void define(const Op& op, std::uint64_t seed);

  Problem problem_;
  std::map<std::string, std::shared_ptr<std::vector<double>>> changed_;
};

}  // namespace opdiff::testing
