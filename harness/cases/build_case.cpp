// From a case's JSON to a Case.
#include <set>

#include "harness/cases/features.hpp"
#include "harness/cases/read_aliases.hpp"
#include "harness/cases/read_arguments.hpp"
#include "harness/cases/read_input.hpp"
#include "harness/cases/user_op.hpp"
#include "harness/inputs/tensor_file.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

void read_settings(const Field& root, Case& test) {
  test.name = root.at("name").text();
  const Field op = root.at("op");
  test.op = &op_named(op.text());
  if (const auto dtype = root.find("dtype")) test.problem.dtype = dtype->dtype();
  if (const auto seed = root.find("seed")) test.seed = seed->size();
  if (const auto source = root.find("source")) test.source = source->text();
  if (const auto bound = root.find("bound")) test.worst_case = bound->choice({"statistical", "worst_case"}, "bound");
  if (const auto tags = root.find("tags")) {
    for (const Field& tag : tags->one_or_more()) test.tags.push_back(tag.text());
  }
  if (const auto allow = root.find("allow")) {
    for (const Field& name : allow->one_or_more()) test.allowed |= allowance_named(name.text());
  }
  if (const auto taken = root.find("recorded_with")) {
    for (const Field& name : taken->one_or_more()) test.recorded_with |= allowance_named(name.text());
  }
  if (root.find("layer") || root.find("step")) {
    test.layer = root.at("layer").text();
    test.step = root.at("step").size();
  }
  if (const auto timeout = root.find("timeout_s")) {
    test.timeout = timeout->real();
    if (!(timeout->real() > 0)) timeout->fail_expecting("a number of seconds above 0");
  }
}

void define_or_reject(const Field& root, Case& test) {
  const auto expect = root.find("expect");
  if (!expect || expect->choice({"pass", "reject"}, "expectation") == 0) return define_problem(test);
  const Operand* const mixed = input_of_another_dtype(test);
  const std::deque<Operand> given = test.problem.operands;
  const Attrs given_attrs = test.problem.attrs;
  try {
    define_problem(test);
  } catch (const Invalid& error) {
    test.rejection = error.what();
    test.problem.outputs.clear();
  }
  if (mixed != nullptr && !test.broken) {
    // Version 1.0 of the plug-in interface has one dtype for a case, so to a backend of that version this is invalid.
    if (!test.must_be_rejected()) {
      test.rejection = fmt::format("the input \"{}\" has the dtype {}, but must have {}", mixed->name,
                                   name_of(mixed->dtype), name_of(test.problem.dtype));
      test.valid_with = kMixedDTypes;
    }
    test.problem.outputs.clear();
    test.problem.operands = given;  // Without the op's default fills, which would change the case's hash.
  }
  // To such a backend, a conversion to a dtype that came later is invalid too.
  if (!test.must_be_rejected() && test.op->takes_integers && test.problem.outputs[0].dtype > DType::boolean) {
    test.valid_with = name_of(test.problem.outputs[0].dtype);
    test.rejection = fmt::format("there is no dtype {}", test.valid_with);
    test.problem.outputs.clear();
    test.problem.operands = given;
    test.problem.attrs = given_attrs;
  }
  if (!test.must_be_rejected() && !test.broken) expect->fail(R"(it is "reject", but the arguments are valid)");
}

// Keeps the gradients that the case asks for.
void choose_gradients(const std::optional<Field>& backward, Case& test) {
  Problem& problem = test.problem;
  std::vector<std::string> differentiable;
  const auto input_of = [](const Output& output) { return output.name.substr(std::string_view("grad_").size()); };
  for (const Output& output : problem.outputs) {
    if (output.kind == Output::Kind::gradient) differentiable.push_back(input_of(output));
  }
  std::set<std::string> wanted;
  if (backward && (backward->is_list() || backward->is_text())) {
    const std::set<std::string> known(differentiable.begin(), differentiable.end());
    for (const Field& item : backward->one_or_more()) {
      const bool is_exact = known.contains(item.text());  // Spares a search among the many inputs of a `cat`.
      wanted.insert(is_exact ? item.text() : differentiable[item.choice(differentiable, "input with a gradient")]);
    }
  } else if (backward && backward->flag()) {
    if (differentiable.empty()) backward->fail(fmt::format("{} has no gradient here", test.op->name));
    wanted.insert(differentiable.begin(), differentiable.end());
  }
  for (Operand& operand : problem.operands) operand.wants_grad = wanted.contains(operand.name);
  std::erase_if(problem.outputs, [&](const Output& output) {
    return output.kind == Output::Kind::gradient && !wanted.contains(input_of(output));
  });
  test.backward = !wanted.empty();
}

void read_upstream(const Field& field, Operand& upstream, const std::string& case_file) {
  Operand given = read_input(field, upstream.name, upstream.dtype, case_file, upstream.shape);
  if (given.shape != upstream.shape || given.dtype != upstream.dtype) {
    field.fail(fmt::format("it is {} {}, but the output is {} {}", name_of(given.dtype), to_string(given.shape),
                           name_of(upstream.dtype), to_string(upstream.shape)));
  }
  if (!given.fill) given.fill = upstream.fill;
  given.gradient_of = upstream.gradient_of;
  upstream = std::move(given);  // In place, since the formulas point at it.
}

void read_upstreams(const Field& inputs, Case& test) {
  std::deque<Operand>& operands = test.problem.operands;
  if (test.backward) {
    test.problem.upstream();
    std::vector<std::string> known = test.op->upstreams;
    for (std::string& output : known) output = upstream_name(output);
    for (const InputSpec& spec : test.op->inputs) known.push_back(spec.name);
    for (const Operand& operand : operands) known.push_back(operand.name);
    if (user_definition(*test.op) != nullptr) inputs.allow_only(known, "input");
  }
  while (!test.backward && !operands.empty() && operands.back().is_upstream()) operands.pop_back();
  for (Operand& operand : operands) {
    const auto field = inputs.find(operand.name);
    if (field && operand.is_upstream()) read_upstream(*field, operand, test.file);
  }
}

void read_recorded(const Field& recorded, Case& test) {
  std::vector<std::string> outputs;
  for (const Output& output : test.problem.outputs) outputs.push_back(output.name);
  if (!test.broken) recorded.allow_only(outputs, "output");
  for (const std::string& name : recorded.keys()) {
    const Field path = recorded.at(name);
    test.recorded[name] = path_beside(test.file, path.text());
    path.explained([&] { open_tensor(test.recorded[name]); });
  }
}

Fill plain_fill(const Case& test, DType dtype) {
  // An op that refused its arguments has not said which indices are in range.
  return usual_fill(dtype).value_or(test.must_be_rejected() ? Fill::constant(0) : Fill::integers(-100, 100));
}

void settle_values(Case& test) {
  for (Operand& operand : test.problem.operands) {
    operand.key = stream_key(test.seed, operand.name);
    if (operand.table || operand.read_file) {
      operand.fill.reset();
    } else if (!operand.fill ||
               (!is_any_float(operand.dtype) && !operand.fill->is_range_of_integers() &&
                operand.fill->kind != Fill::Kind::codes && operand.fill->kind != Fill::Kind::constant)) {
      operand.fill = plain_fill(test, operand.dtype);
    }
  }
}

}  // namespace

std::unique_ptr<Case> build_case(const Json& json, const std::string& file, std::optional<std::uint64_t> seed) {
  Sizes sizes;
  const Field root(json, sizes);
  root.allow_only({"name",      "op",       "inputs", "dtype",         "attrs", "backward", "alias", "sizes",
                   "sweep",     "pairwise", "expect", "allow",         "bound", "recorded", "seed",  "tags",
                   "timeout_s", "source",   "note",   "recorded_with", "layer", "step"});
  if (const auto named = root.find("sizes")) {
    Sizes values;  // Apart from `sizes`, so that one size cannot depend on another by the order of their names.
    for (const std::string& name : named->keys()) {
      if (const auto value = named->find(name)) values[name] = value->integer();
    }
    sizes = std::move(values);
  }

  auto test = std::make_unique<Case>();
  test->file = file;
  read_settings(root, *test);
  if (seed) test->seed = *seed;
  read_arguments(root, *test);
  // Whether indices are valid depends on their values.
  for (Operand& operand : test->problem.operands) operand.key = stream_key(test->seed, operand.name);
  define_or_reject(root, *test);
  if (!test->must_be_rejected() && !test->broken) choose_gradients(root.find("backward"), *test);
  read_upstreams(root.at("inputs"), *test);
  if (const auto alias = root.find("alias"); alias && !test->must_be_rejected() && !test->broken)
    read_aliases(*alias, test->problem);
  if (const auto recorded = root.find("recorded")) read_recorded(*recorded, *test);
  settle_values(*test);
  return test;
}

}  // namespace opdiff
