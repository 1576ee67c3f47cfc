#include "harness/cases/read_arguments.hpp"

#include "harness/cases/read_input.hpp"
#include "harness/cases/user_op.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

using Role = InputSpec::Role;

DType default_dtype(const InputSpec& spec, DType of_case) {
  if (spec.role == Role::listed) return spec.dtypes.front();
  if (spec.role == Role::index) return DType::i64;
  return spec.role == Role::mask ? DType::boolean : of_case;
}

void read_inputs(const Field& inputs, Case& test) {
  std::vector<std::string> known{std::string(kUpstreamName)};
  for (const std::string& output : test.op->upstreams) known.push_back(upstream_name(output));
  for (const std::string& key : inputs.keys()) {  // A user's op may learn its outputs only from the case.
    if (user_definition(*test.op) != nullptr && key.starts_with(upstream_name(""))) known.push_back(key);
  }
  std::vector<std::pair<std::string, const InputSpec*>> named;
  for (const InputSpec& spec : test.op->inputs) {
    if (spec.name.empty()) {  // It stands for inputs of any names.
      for (const std::string& key : inputs.keys()) {
        if (!key.starts_with(kUpstreamName) && inputs.find(key)) named.emplace_back(key, &spec);
        known.push_back(key);
      }
      continue;
    }
    for (int number = 0;; ++number) {
      known.push_back(spec.numbered ? fmt::format("{}_{}", spec.name, number) : spec.name);
      const bool given = inputs.find(known.back()).has_value();
      if (given || (spec.required && number == 0)) named.emplace_back(known.back(), &spec);
      if (!given || !spec.numbered) break;
    }
  }
  inputs.allow_only(known, "input");
  for (const auto& [name, spec] : named) {
    test.problem.operands.push_back(
        read_input(inputs.at(name), name, default_dtype(*spec, test.problem.dtype), test.file));
  }
}

void read_attrs(const Field& root, Case& test) {
  const std::optional<Field> attrs = root.find("attrs");
  std::vector<std::string> known;
  for (const AttrSpec& spec : test.op->attrs) known.push_back(spec.name);
  if (attrs) attrs->allow_only(known, "attr");
  for (const AttrSpec& spec : test.op->attrs) {
    if (const auto field = attrs ? attrs->find(spec.name) : std::nullopt) {
      test.problem.attrs[spec.name] = read_attr(*field, spec);
    } else if (spec.fallback) {
      test.problem.attrs[spec.name] = *spec.fallback;
    } else {
      require(!spec.required, "{} needs the attr {}", test.op->name, in_quotes(spec.name));
    }
  }
}

void check_dtype(const Operand& operand, const InputSpec& spec, DType of_case) {
  if (std::ranges::count(spec.dtypes, operand.dtype) > 0) return;
  if (spec.any_float) {
    return require(is_float(operand.dtype), "the input \"{}\" has the dtype {}, but must have a float dtype",
                   operand.name, name_of(operand.dtype));
  }
  const Role role = spec.role;
  const DType usual = default_dtype(spec, of_case);
  const bool fits = role == Role::any || operand.dtype == usual || (role == Role::index && operand.dtype == DType::i32);
  if (fits) return;
  std::string choices(name_of(usual));
  for (const DType other : spec.dtypes) choices += other == usual ? "" : fmt::format(" or {}", name_of(other));
  throw Invalid(fmt::format("the input \"{}\" has the dtype {}, but must have {}", operand.name, name_of(operand.dtype),
                            choices));
}

Attr read_lines(const Field& field) {
  std::string lines;
  for (const Field& line : field.one_or_more()) lines += line.text() + "\n";
  if (!lines.empty()) lines.pop_back();
  return Attr::of_lines(std::move(lines));
}

}  // namespace

Attr read_attr(const Field& field, const AttrSpec& spec) {
  if (spec.kind == Attr::Kind::text && spec.takes_list) return read_lines(field);
  if (spec.kind == Attr::Kind::text) {
    const std::string lower = lower_case(field.text());
    return std::ranges::find(spec.choices, lower) == spec.choices.end() ? field.text() : lower;
  }
  if (spec.kind == Attr::Kind::flag) return field.flag();
  Attr attr;
  attr.kind = spec.kind;
  attr.is_list = spec.takes_list && field.is_list();
  for (const Field& item : attr.is_list ? field.items() : std::vector{field}) {
    if (spec.kind == Attr::Kind::real) {
      attr.reals.push_back(item.real());
    } else {
      attr.integers.push_back(item.integer());
    }
  }
  return attr;
}

void read_arguments(const Field& root, Case& test) {
  read_inputs(root.at("inputs"), test);
  read_attrs(root, test);
}

void define_problem(Case& test) {
  Problem& problem = test.problem;
  require(is_float(problem.dtype) || test.op->takes_integers, "{} needs a float dtype, not \"{}\"", test.op->name,
          name_of(problem.dtype));
  for (const Operand& operand : problem.operands) check_dtype(operand, test.op->spec_of(operand.name), problem.dtype);
  for (const AttrSpec& spec : test.op->attrs) {
    if (spec.choices.empty() || !problem.has(spec.name)) continue;
    if (std::ranges::find(spec.choices, problem.text(spec.name)) == spec.choices.end()) {
      throw Invalid(unknown_name(spec.name, problem.text(spec.name), spec.choices));
    }
  }
  if (const DefineCase* define = user_definition(*test.op)) return (*define)(test);
  test.op->define(problem);
}

}  // namespace opdiff
