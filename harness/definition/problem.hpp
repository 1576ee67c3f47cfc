// One op applied to one set of inputs and arguments. An op's `define` reads those, and states the outputs.
#pragma once

#include <deque>

#include "harness/definition/attr.hpp"
#include "harness/definition/require.hpp"
#include "harness/definition/slice.hpp"
#include "harness/definition/tensor.hpp"

namespace opdiff {

/// That of the first output's upstream gradient.
inline constexpr std::string_view kUpstreamName = "grad_output";
/// That of any other output's.
inline std::string upstream_name(const std::string& output) { return "grad_output_" + output; }

/// Formulas point into it, so it stays where it was made.
class Problem {
 public:
  Problem() = default;
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  DType dtype = DType::f32;
  Attrs attrs;                   ///< With the defaults filled in.
  std::deque<Operand> operands;  ///< In the op's order, and then the upstream gradients.
  std::vector<Output> outputs;   ///< The forward pass's come first.

  /// An input that is absent gives a Tensor that is false.
  Tensor input(std::string_view name) const;
  /// The gradient of the first output. Ask for it after stating that output.
  Tensor upstream() { return upstream(outputs.at(0).name); }
  /// The same for any output. The op lists those besides the first in Op::upstreams.
  Tensor upstream(const std::string& output);

  bool has(std::string_view attr) const { return attrs.contains(attr); }
  std::int64_t integer(std::string_view name) const { return attr(name).integers.at(0); }
  double real(std::string_view name) const { return attr(name).reals.at(0); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  const std::string& text(std::string_view name) const { return attr(name).text; }
  const std::vector<std::int64_t>& integers(std::string_view name) const { return attr(name).integers; }
  const std::vector<double>& reals(std::string_view name) const { return attr(name).reals; }
  /// An argument with a value of at least `least` for each of `axes` axes; a single value stands for all of them.
  Dims per_axis(std::string_view name, int axes, std::int64_t least) const;
  /// An argument that names one of `rank` axes, perhaps from the end. As in PyTorch, a scalar has the axes 0 and -1.
  int axis(std::string_view name, int rank) const;

  /// For an input that the case gives no values: the default is otherwise a standard normal.
  void default_fill(const Tensor& input, const Fill& fill);
  /// An input of indices from `low` to `high`, both included, or equal to `also`. That is its default fill too.
  void require_indices(const Tensor& input, std::int64_t low, std::int64_t high,
                       std::optional<std::int64_t> also = std::nullopt);

  /// From here on, formulas have the arithmetic of this dtype rather than the case's, and `output` has it by default.
  void compute_in(DType type) { computed_in_ = type; }
  DType computed_in() const { return computed_in_.value_or(dtype); }
  /// From here on, what a backward pass reads of the forward's results was stored in this dtype.
  void save_in(DType type) { saved_in_ = type; }

  /// Says that the formulas look for these allowances, which bear on no op that does not say so.
  void may_take(Allowances allowances) { own_allowances_ |= allowances; }

  void output(const Dims& shape, Slicing slicing) { output("output", computed_in(), shape, std::move(slicing)); }
  void output(std::string name, DType type, const Dims& shape, Slicing slicing);
  /// The new value of an input that the op updates in place.
  void update(const Tensor& input, Slicing slicing);
  /// The output "grad_<input>". It does nothing for an input that is absent.
  void gradient(const Tensor& input, Slicing slicing);

  Operand* find_operand(std::string_view name);
  /// What a right kernel's arithmetic is assumed to be for one output.
  Arithmetic arithmetic(const Output& output, Allowances granted = 0, bool worst_case = false) const;
  /// Those that can change a bound.
  Allowances allowances() const;
  /// As Arithmetic::repeats.
  double most_repeats() const;

 private:
  void add_output(std::string name, Output::Kind kind, DType type, const Dims& shape, Slicing slicing);
  const Attr& attr(std::string_view name) const;

  std::optional<DType> computed_in_;
  std::optional<DType> saved_in_;
  Allowances own_allowances_ = 0;
};

}  // namespace opdiff
