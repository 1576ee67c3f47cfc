#include "harness/user_ops/outputs.hpp"

#include <numeric>

#include "harness/cases/features.hpp"
#include "harness/device/host_memory.hpp"

namespace opdiff {
namespace {

// Such a reference is whole arrays of doubles, of which the runner and the op's worker each hold several.
constexpr double kBytesAnElement = 100;

// A cost that no sample can pay, so that the output is reported as unchecked.
Slicing too_large(const Dims& shape) {
  std::vector<int> axes(shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return by_slice(axes, 0x1p29, [](const Dims&, Slice&) {
    throw BrokenReference("the case needs more memory than this machine has left", "");
  });
}

// A slice is the last few axes. Those of integers are as large as may be, since indices are judged together.
Slicing in_parts(const std::shared_ptr<UserReference>& reference, const std::string& name, DType dtype,
                 const Dims& shape) {
  const std::int64_t most = is_float(dtype) ? 1 << 16 : kLargestSlice;
  std::vector<int> axes;
  std::int64_t count = 1;
  for (int axis = shape.rank() - 1; axis >= 0 && count * shape[axis] <= most; count *= shape[axis--]) {
    axes.insert(axes.begin(), axis);
  }
  return by_slice(axes, static_cast<double>(count), [=](const Dims& start, Slice& slice) {
    Dims index = start;
    for (const Num& number : reference->numbers(name, start, count, slice)) {
      slice.put(index, number);
      advance(index, shape);
    }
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

void add_upstreams(const Op& op, const std::vector<std::string>& upstreams, Problem& problem) {
  problem.upstream();
  for (const std::string& output : upstreams) {
    const bool is_input = std::ranges::count(op.inputs, output, &InputSpec::name) > 0;
    if (is_input && !problem.input(output)) continue;  // An optional one that the op would update.
    require(is_float(problem.upstream(output).dtype()), "\"{}\" should have an upstream gradient, but is no float",
            output);
  }
}

}  // namespace

bool fits_in_memory(const Problem& problem, const std::vector<Array>& outputs) {
  static const double available = available_host_bytes();  // Once, since a case must come out the same each time.
  double elements = 0;
  for (const Operand& operand : problem.operands) elements += static_cast<double>(element_count(operand.shape));
  for (const Array& output : outputs) elements += static_cast<double>(element_count(output.shape));
  return elements * kBytesAnElement <= available;
}

void require_updatable(const Case& test) {
  for (const Operand& operand : test.problem.operands) {
    require(!test.op->spec_of(operand.name).updated || !operand.is_broadcast(),
            "\"{}\" is updated in place, so it cannot be broadcast", operand.name);
  }
}

void state_outputs(std::vector<Array> shapes, const std::optional<std::vector<std::string>>& upstreams,
                   const std::shared_ptr<UserReference>& reference, Case& test) {
  Problem& problem = test.problem;
  add_updated_inputs(test, shapes);
  require(!shapes.empty(), "it gave no output");
  const bool fits = fits_in_memory(problem, shapes);
  const auto formula = [&](const std::string& name, DType dtype, const Dims& shape) {
    return fits ? in_parts(reference, name, dtype, shape) : too_large(shape);
  };
  for (const Array& output : shapes) {
    const Tensor updated = problem.input(output.name);
    problem.compute_in(arithmetic_for(updated ? updated.dtype() : output.dtype, test));
    if (updated) {
      problem.update(updated, formula(output.name, output.dtype, output.shape));
    } else {
      problem.output(output.name, output.dtype, output.shape, formula(output.name, output.dtype, output.shape));
    }
  }
  if (!upstreams) return;
  add_upstreams(*test.op, *upstreams, problem);
  for (const Operand& operand : problem.operands) {
    if (operand.is_upstream() || !is_float(operand.dtype)) continue;
    problem.compute_in(arithmetic_for(operand.dtype, test));
    problem.gradient(Tensor(&operand), formula("grad_" + operand.name, operand.dtype, operand.shape));
  }
}

}  // namespace opdiff
