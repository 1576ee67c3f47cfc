#include "tests/unit/reference_problem.hpp"

namespace opdiff::testing {
namespace {

std::vector<Expected> compute_slice(const Output& output, const Dims& start, DType dtype) {
  const ArithmeticScope scope(Arithmetic::of(dtype));
  std::vector<Expected> expected;
  Slice slice(output.shape, expected, nullptr);
  output.slicing.compute(start, slice);
  return expected;
}

DType usual_dtype(const Op& op, const std::string& input, DType of_case) {
  const auto spec = std::ranges::find(op.inputs, input, &InputSpec::name);
  if (spec == op.inputs.end()) return of_case;
  if (spec->role == InputSpec::Role::index) return DType::i64;
  return spec->role == InputSpec::Role::mask ? DType::boolean : of_case;
}

}  // namespace

ReferenceProblem::ReferenceProblem(std::string_view op, const std::vector<Input>& inputs, Attrs attrs, DType dtype) {
  problem_.dtype = dtype;
  problem_.attrs = std::move(attrs);
  for (const Input& input : inputs) {
    Operand& operand = add_operand(input.name, input.shape, usual_dtype(op_named(op), input.name, dtype));
    if (!input.values.empty()) operand.table = std::make_shared<std::vector<double>>(input.values);
  }
  define(op_named(op), 0);
}

ReferenceProblem::ReferenceProblem(const Op& op, const Draw& draw, std::uint64_t seed) {
  problem_.dtype = draw.dtype();
  problem_.attrs = draw.attrs;
  for (const Draw::Input& input : draw.inputs) {
    add_operand(input.name, input.shape, input.dtype.value_or(usual_dtype(op, input.name, draw.dtype()))).fill =
        input.fill;
  }
  define(op, seed);
}

Operand& ReferenceProblem::add_operand(const std::string& name, const Dims& shape, DType dtype) {
  Operand& operand = problem_.operands.emplace_back();
  operand.name = name;
  operand.dtype = dtype;
  operand.set_layout(shape, contiguous_strides(shape));
  return operand;
}

void ReferenceProblem::define(const Op& op, std::uint64_t seed) {
  for (const AttrSpec& spec : op.attrs) {
    if (spec.fallback) problem_.attrs.try_emplace(spec.name, *spec.fallback);
  }
  op.define(problem_);
  for (Operand& operand : problem_.operands) {
    operand.key = stream_key(seed, operand.name);
    if (!operand.fill) operand.fill = is_float(operand.dtype) ? Fill() : Fill::integers(0, 1);
  }
}

const Output& ReferenceProblem::output(std::string_view name) const {
  return outputs().at(std::ranges::find(outputs(), name, &Output::name) - outputs().begin());
}

std::vector<std::vector<Num>> ReferenceProblem::candidates(std::string_view name) const {
  const Output& wanted = output(name);
  std::vector<std::vector<Num>> all(element_count(wanted.shape));
  for (const Dims& start : Indices(wanted.grid())) {
    for (const Expected& one : compute_slice(wanted, start, problem_.dtype)) all.at(one.position).push_back(one.number);
  }
  return all;
}

std::vector<double> ReferenceProblem::values(std::string_view name) const {
  std::vector<double> firsts;
  for (const std::vector<Num>& element : candidates(name)) firsts.push_back(element.at(0).value);
  return firsts;
}

std::vector<Num> ReferenceProblem::candidates_at(std::string_view name, const Dims& index) const {
  const Output& wanted = output(name);
  Dims start = index;
  for (const int axis : wanted.slicing.spanned) start[axis] = 0;
  std::vector<Num> found;
  for (const Expected& one : compute_slice(wanted, start, problem_.dtype)) {
    if (one.position == ravel(index, wanted.shape)) found.push_back(one.number);
  }
  return found;
}

double ReferenceProblem::input(std::string_view name, std::int64_t position) const {
  return problem_.input(name).flat(position).value;
}

void ReferenceProblem::set_input(std::string_view name, std::int64_t position, double value) {
  Operand& operand = *problem_.find_operand(name);
  std::shared_ptr<std::vector<double>>& table = changed_[operand.name];
  if (!table) {
    table = std::make_shared<std::vector<double>>();
    for (std::int64_t at = 0; at < element_count(operand.shape); ++at) table->push_back(operand.value_at(at));
    operand.table = table;
  }
  table->at(position) = value;
}

}  // namespace opdiff::testing
