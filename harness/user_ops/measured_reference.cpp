#include "harness/user_ops/measured_reference.hpp"

#include "harness/system/text.hpp"
#include "harness/user_ops/ranking.hpp"

namespace opdiff {
namespace {

std::vector<const Output*> outputs_of(const Problem& problem, bool backward) {
  std::vector<const Output*> outputs;
  for (const Output& output : problem.outputs) {
    if ((output.kind == Output::Kind::gradient) == backward) outputs.push_back(&output);
  }
  return outputs;
}

bool is_constant(const Operand& operand) {
  const bool broadcast = operand.value_strides != contiguous_strides(operand.shape);
  return is_float(operand.dtype) && (broadcast || (operand.fill && operand.fill->kind == Fill::Kind::constant));
}

}  // namespace

Dims ranked_shape(const Problem& problem, const IndexInto& into, const Array& output) {
  const Tensor input = problem.input(into.input);
  require(input && !is_float(output.dtype), "\"{}\" must be integers, and the case must have \"{}\"", output.name,
          into.input);
  const Dims& shape = input.shape();
  const std::int64_t axis = problem.has(into.axis) ? problem.integer(into.axis) : integer_in(into.axis).value_or(-1);
  require(-shape.rank() <= axis && axis < shape.rank(), "\"{}\" has no axis {}", into.input, axis);
  const std::int64_t along = axis < 0 ? axis + shape.rank() : axis;
  Dims ranked = Dims::filled(3, 1);
  for (int each = 0; each < shape.rank(); ++each) ranked[each < along ? 0 : each == along ? 1 : 2] *= shape[each];
  const std::int64_t lines = ranked[0] * ranked[2];
  require(lines == 0 ? element_count(output.shape) == 0 : element_count(output.shape) % lines == 0,
          "\"{}\" has the shape {}, so it cannot index \"{}\", {}, along the axis {}", output.name, output.shape,
          into.input, shape, axis);
  return ranked;
}

std::vector<Array> MeasuredReference::inputs_of(bool backward, const Followed& followed) {
  std::vector<Array> inputs;
  for (const Operand& operand : test_.problem.operands) {
    if (!operand.is_upstream()) inputs.push_back(read_operand(operand));
  }
  if (!backward) return inputs;
  for (Array& output : run(false, inputs, DType::f64, false)) {
    if (followed.contains(output.name)) output.values = followed.at(output.name);
    if (test_.problem.input(output.name)) output.name = "updated_" + output.name;
    inputs.push_back(std::move(output));
  }
  for (const Operand& operand : test_.problem.operands) {
    if (operand.is_upstream()) inputs.push_back(read_operand(operand));
  }
  return inputs;
}

std::vector<Array> MeasuredReference::run(bool backward, std::vector<Array> inputs, DType dtype, bool may_fail) {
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

MeasuredReference::Pass MeasuredReference::measure_pass(bool backward, const Followed& followed) {
  const Problem& problem = test_.problem;
  double coarsest = 0;
  for (const Output* output : outputs_of(problem, backward))
    coarsest = std::max(coarsest, problem.arithmetic(*output).u);
  std::vector<Measurement> found =
      measure(inputs_of(backward, followed), coarsest, [&](std::vector<Array> inputs, DType dtype, bool may_fail) {
        return run(backward, std::move(inputs), dtype, may_fail);
      });
  const bool leans = std::ranges::any_of(problem.operands, is_constant);
  const std::string note = "the bound is measured, from the reference's own runs in f32 and f64";
  if (test_.bound_note.empty()) test_.bound_note = note;
  Pass pass;
  auto next = found.begin();
  for (const Output* output : outputs_of(problem, backward)) {
    MeasuredBound bound(std::move(*next++), output->dtype, output->computed_in, leans);
    if (!bound.computes_in_single()) test_.bound_note = note + ", and may be too tight: given f32, it computed in f64";
    pass.outputs.emplace(output->name, std::move(bound));
    if (const auto into = schema_.indices.find(output->name); into != schema_.indices.end()) {
      Array& keys = pass.keys[output->name] = read_operand(*test_.problem.find_operand(into->second.input));
      keys.shape = ranked_shape(problem, into->second, {output->name, output->dtype, output->shape});
    }
  }
  return pass;
}

std::shared_ptr<const MeasuredReference::Pass> MeasuredReference::pass(bool backward, const Followed& followed) {
  return kept(passes_, std::pair(backward, followed), [&] { return measure_pass(backward, followed); });
}

std::vector<double> MeasuredReference::indices_of(const Part& part) {
  const auto forward = pass(false, {});
  const std::vector<double>& own = forward->outputs.at(part.output.name).values();
  std::vector<double> chosen = part.chosen();
  if (chosen.empty()) return {own.begin() + part.first, own.begin() + part.first + part.count};
  return settled_indices(forward->keys.at(part.output.name), own, part.first, std::move(chosen));
}

std::vector<Num> MeasuredReference::numbers_of(const Part& part) {
  std::vector<Num> numbers;
  if (schema_.indices.contains(part.output.name)) {
    for (const double index : indices_of(part)) numbers.push_back(Num::exact(index));
    return numbers;
  }
  const bool backward = part.output.kind == Output::Kind::gradient;
  Followed followed;
  for (const Output& output : test_.problem.outputs) {
    if (backward && schema_.indices.contains(output.name))
      followed[output.name] = indices_of({output, 0, element_count(output.shape), part.slice});
  }
  const auto measured = pass(backward, followed);
  const MeasuredBound& bound = measured->outputs.at(part.output.name);
  const bool is_exact = schema_.exact.contains(part.output.name);
  for (std::int64_t position = part.first; position < part.first + part.count; ++position) {
    numbers.push_back(is_exact ? bound.exact_at(position) : bound.at(position));
  }
  return numbers;
}

}  // namespace opdiff
