#include "harness/cases/read_aliases.hpp"

#include "harness/system/text.hpp"

namespace opdiff {
namespace {

void alias(const Output& output, Operand& input) {
  require(output.dtype == input.dtype && output.shape == input.shape, "it is {} {}, but \"{}\" is {} {}",
          name_of(output.dtype), output.shape, input.name, name_of(input.dtype), input.shape);
  require(!input.updated, "the op updates \"{}\" in place", input.name);
  require(input.aliased_by.empty(), "\"{}\" holds \"{}\" already", input.name, input.aliased_by);
  require(!input.is_upstream() || output.kind == Output::Kind::gradient,
          "it would overwrite \"{}\" before the backward pass reads that", input.name);
  require(!input.is_broadcast(), "\"{}\" is broadcast, so it has no room for an output", input.name);
  input.aliased_by = output.name;
}

}  // namespace

void read_aliases(const Field& aliases, Problem& problem) {
  std::vector<std::string> inputs;
  for (const Operand& operand : problem.operands) inputs.push_back(operand.name);
  std::vector<std::string> outputs;
  for (const Output& output : problem.outputs) {
    if (output.kind != Output::Kind::updated_input) outputs.push_back(output.name);
  }
  for (const std::string& name : aliases.keys()) {
    const std::optional<Field> target = aliases.find(name);
    if (!target) continue;
    if (std::ranges::count(outputs, name) == 0) aliases.fail(unknown_name("output", name, outputs));
    Operand& input = problem.operands[target->choice(inputs, "input")];
    target->explained([&] { alias(*std::ranges::find(problem.outputs, name, &Output::name), input); });
  }
}

}  // namespace opdiff
