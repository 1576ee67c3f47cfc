#include "harness/user_ops/reference.hpp"

#include "harness/system/text.hpp"

namespace opdiff {
namespace {

Array read_operand(const Operand& operand) {
  Array array{operand.name, operand.dtype, operand.shape};
  array.values.reserve(element_count(operand.shape));
  for (const Dims& index : Indices(operand.shape)) {
    array.values.push_back(operand.value_at(dot(index, operand.value_strides)));
  }
  return array;
}

std::vector<const Output*> outputs_of(const Problem& problem, bool backward) {
  std::vector<const Output*> outputs;
  for (const Output& output : problem.outputs) {
    if ((output.kind == Output::Kind::gradient) == backward) outputs.push_back(&output);
  }
  return outputs;
}

Array take_output(const Output& output, OpsFile::Reply& reply) {
  const auto given = std::ranges::find(reply.answer.arrays, output.name, &Array::name);
  if (given == reply.answer.arrays.end()) throw BrokenReference("it gave no " + in_quotes(output.name), reply.log);
  if (given->shape != output.shape || std::ssize(given->values) != element_count(output.shape)) {
    throw BrokenReference(fmt::format("its {} has the shape {}, but should have {}", in_quotes(output.name),
                                      to_string(given->shape), to_string(output.shape)),
                          reply.log);
  }
  return {output.name, output.dtype, output.shape, std::move(given->values)};
}

bool is_constant(const Operand& operand) {
  const bool broadcast = operand.value_strides != contiguous_strides(operand.shape);
  return is_float(operand.dtype) && (broadcast || (operand.fill && operand.fill->kind == Fill::Kind::constant));
}

}  // namespace

std::vector<Array> UserReference::inputs_of(bool backward) {
  std::vector<Array> inputs;
  for (const Operand& operand : test_.problem.operands) {
    if (!operand.is_upstream()) inputs.push_back(read_operand(operand));
  }
  if (!backward) return inputs;
  for (Array& output : run(false, inputs, DType::f64, false)) {
    if (test_.problem.input(output.name)) output.name = "updated_" + output.name;
    inputs.push_back(std::move(output));
  }
  for (const Operand& operand : test_.problem.operands) {
    if (operand.is_upstream()) inputs.push_back(read_operand(operand));
  }
  return inputs;
}

std::vector<Array> UserReference::run(bool backward, std::vector<Array> inputs, DType dtype, bool may_fail) {
  for (Array& input : inputs) {
    if (!is_float(input.dtype)) continue;
    // This changes only the forward's outputs, which a kernel's backward pass reads as they were stored.
    if (dtype == DType::f32) {
      for (double& value : input.values) value = round_to(input.dtype, value);
    }
    input.dtype = dtype;
  }
  OpQuestion question = question_;
  question.step = backward ? "backward" : "reference";
  question.dtype = dtype;
  question.arrays = std::move(inputs);
  OpsFile::Reply reply = file_.ask(question, seconds_);
  if (!reply.answer.failure.empty()) {
    // A nudge may break what the reference insists on, such as a symmetry.
    if (may_fail && !reply.lost) return {};
    throw BrokenReference(fmt::format("in {}, {}", name_of(dtype), reply.answer.failure), reply.log);
  }
  std::vector<Array> outputs;
  for (const Output* output : outputs_of(test_.problem, backward)) outputs.push_back(take_output(*output, reply));
  return outputs;
}

void UserReference::measure_pass(bool backward, Pass& pass) {
  const Problem& problem = test_.problem;
  double coarsest = 0;
  for (const Output* output : outputs_of(problem, backward))
    coarsest = std::max(coarsest, problem.arithmetic(*output).u);
  std::vector<Measurement> found =
      measure(inputs_of(backward), coarsest, [&](std::vector<Array> inputs, DType dtype, bool may_fail) {
        return run(backward, std::move(inputs), dtype, may_fail);
      });
  const bool leans = std::ranges::any_of(problem.operands, is_constant);
  const std::string note = "the bound is measured, from the reference's own runs in f32 and f64";
  if (test_.bound_note.empty()) test_.bound_note = note;
  auto next = found.begin();
  for (const Output* output : outputs_of(problem, backward)) {
    MeasuredBound bound(std::move(*next++), output->dtype, output->computed_in, leans);
    if (!bound.computes_in_single()) test_.bound_note = note + ", and may be too tight: given f32, it computed in f64";
    pass.outputs.emplace(output->name, std::move(bound));
  }
}

Num UserReference::at(const std::string& output, bool is_gradient, std::int64_t position) {
  Pass& pass = passes_[is_gradient ? 1 : 0];
  std::call_once(pass.once, [&] {
    try {
      measure_pass(is_gradient, pass);
    } catch (...) {
      pass.failure = std::current_exception();  // Or each thread and each backend would wait for the same hang.
    }
  });
  if (pass.failure) std::rethrow_exception(pass.failure);
  return pass.outputs.at(output).at(position);
}

}  // namespace opdiff
