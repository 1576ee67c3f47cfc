#include "harness/user_ops/outputs.hpp"

#include <numeric>

#include "harness/cases/features.hpp"

namespace opdiff {
namespace {

// Of a case's inputs and outputs together. Such a reference is whole arrays, of which the runner holds several.
constexpr double kMostElements = 0x1p24;

// A cost that no sample can pay, so that the output is reported as unchecked.
Slicing too_large(const Dims& shape) {
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return by_slice(axes, 0x1p29, [](const Dims&, Slice&) {
    throw BrokenReference("the case is past the limit of 2^24 elements for an op from --ops", "");
  });
}

// An input that the op updates is an output, whether `shapes` names it or not.
void add_updated_inputs(const Case& test, std::vector<Array>& shapes) {
  for (const Operand& operand : test.problem.operands) {
    const auto named = std::ranges::find(shapes, operand.name, &Array::name);
    if (!test.op->spec_of(operand.name).updated) {
      require(named == shapes.end(), "the output \"{}\" has the name of an input, whose type is not Tensor!",
              operand.name);
    } else if (named == shapes.end()) {
      shapes.push_back({operand.name, operand.dtype, operand.shape});
    } else {
      require(named->shape == operand.shape, "\"{}\" is updated in place, so its shape must stay {}, not become {}",
              operand.name, operand.shape, named->shape);
    }
  }
}

// Among mixed dtypes, a kernel is held to f64's arithmetic just where both an input and the result are f64.
DType arithmetic_for(DType result, const Case& test) {
  const Problem& problem = test.problem;
  if (input_of_another_dtype(test) == nullptr) return problem.dtype;
  const bool reads_double = std::ranges::count(problem.operands, DType::f64, &Operand::dtype) > 0;
  if (result == DType::f64 && reads_double) return DType::f64;
  return problem.dtype == DType::f64 ? DType::f32 : problem.dtype;
}

void add_upstreams(const Op& op, Problem& problem) {
  problem.upstream();
  for (const std::string& output : op.upstreams) {
    const bool is_input = std::ranges::count(op.inputs, output, &InputSpec::name) > 0;
    if (is_input && !problem.input(output)) continue;  // An optional one that the op would update.
    require(is_float(problem.upstream(output).dtype()), "\"{}\" should have an upstream gradient, but is no float",
            output);
  }
}

}  // namespace

void require_updatable(const Case& test) {
  for (const Operand& operand : test.problem.operands) {
    require(!test.op->spec_of(operand.name).updated || !operand.is_broadcast(),
            "\"{}\" is updated in place, so it cannot be broadcast", operand.name);
  }
}

void state_outputs(std::vector<Array> shapes, bool has_backward, const std::shared_ptr<UserReference>& reference,
                   Case& test) {
  Problem& problem = test.problem;
  add_updated_inputs(test, shapes);
  require(!shapes.empty(), "it gave no output");
  double elements = 0;
  for (const Operand& operand : problem.operands) elements += static_cast<double>(element_count(operand.shape));
  for (const Array& output : shapes) elements += static_cast<double>(element_count(output.shape));
  const auto formula = [&](const std::string& name, const Dims& shape, bool is_gradient) {
    if (elements > kMostElements) return too_large(shape);
    return by_element(1, [=](const Dims& index) { return reference->at(name, is_gradient, ravel(index, shape)); });
  };
  for (const Array& output : shapes) {
    const Tensor updated = problem.input(output.name);
    problem.compute_in(arithmetic_for(updated ? updated.dtype() : output.dtype, test));
    if (updated) {
      problem.update(updated, formula(output.name, output.shape, false));
    } else {
      problem.output(output.name, output.dtype, output.shape, formula(output.name, output.shape, false));
    }
  }
  if (!has_backward) return;
  add_upstreams(*test.op, problem);
  for (const Operand& operand : problem.operands) {
    if (operand.is_upstream() || !is_float(operand.dtype)) continue;
    problem.compute_in(arithmetic_for(operand.dtype, test));
    problem.gradient(Tensor(&operand), formula("grad_" + operand.name, operand.shape, true));
  }
}

}  // namespace opdiff
