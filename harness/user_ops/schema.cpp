#include "harness/user_ops/schema.hpp"

#include <nlohmann/json.hpp>

#include "harness/cases/read_arguments.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(kSpace);
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(kSpace) + 1 - first);
}

std::string checked_name(const std::string& text) {
  std::string name = trimmed(text);
  const auto fits = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  require(!name.empty() && std::ranges::all_of(name, fits), "{} is not a name of letters, digits and underscores",
          in_quotes(name));
  return name;
}

// At the commas outside a default's brackets and quotes.
std::vector<std::string> split_parameters(const std::string& text) {
  std::vector<std::string> parts(1);
  char closing = 0;
  for (const char letter : text) {
    if (letter == ',' && closing == 0) {
      parts.emplace_back();
      continue;
    }
    parts.back() += letter;
    if (letter == closing) {
      closing = 0;
    } else if (closing == 0 && (letter == '[' || letter == '"' || letter == '\'')) {
      closing = letter == '[' ? ']' : letter;
    }
  }
  if (trimmed(parts.back()).empty()) parts.pop_back();
  return parts;
}

// As JSON or Python writes it.
Attr read_default(const std::string& text, const AttrSpec& spec) {
  const bool single_quoted = text.size() > 1 && text.front() == '\'' && text.back() == '\'';
  const Json json = single_quoted
                        ? Json(text.substr(1, text.size() - 2))
                        : Json::parse(text == "True" || text == "False" ? lower_case(text) : text, nullptr, false);
  require(!json.is_discarded(), "the default of {} cannot be read: {}", in_quotes(spec.name), text);
  const Sizes none;
  const Json named{{spec.name, json}};
  return read_attr(Field(named, none).at(spec.name), spec);
}

void add_parameter(const std::string& text, Op& op) {
  static const std::map<std::string, InputSpec> inputs{
      {"Tensor", input::real("").of_any_float()},
      {"Tensor!", input::real("").of_any_float().with(&InputSpec::updated, true)},
      {"Index", input::index("")},
      {"Mask", input::mask("")}};
  static const std::map<std::string, AttrSpec> attrs{{"int", attr::integer("")}, {"int[]", attr::integers("")},
                                                     {"float", attr::real("")},  {"float[]", attr::reals("")},
                                                     {"bool", attr::flag("")},   {"str", attr::text("")}};
  const std::size_t equals = text.find('=');
  const std::string declared = trimmed(text.substr(0, equals));
  const std::string fallback = equals == std::string::npos ? "" : trimmed(text.substr(equals + 1));
  const std::size_t space = declared.find_first_of(kSpace);
  require(space != std::string::npos, "{} needs a type and a name, as in \"Tensor input\"", in_quotes(declared));
  const bool marked = declared[space - 1] == '?';
  const std::string type = declared.substr(0, space - (marked ? 1 : 0));
  const std::string name = checked_name(declared.substr(space));
  require(std::ranges::count(parameter_names(op), name) == 0, "{} is named twice", in_quotes(name));
  require(name != "output" && !name.starts_with("grad_"), "the name {} is kept for results", in_quotes(name));
  const bool required = !marked && fallback != "None";
  const bool has_default = !fallback.empty() && fallback != "None";
  if (inputs.contains(type)) {
    require(!has_default, "the input {} cannot have a default", in_quotes(name));
    op.inputs.push_back(inputs.at(type).with(&InputSpec::required, required));
    op.inputs.back().name = name;
  } else if (attrs.contains(type)) {
    const AttrSpec spec{name, attrs.at(type).kind, attrs.at(type).takes_list, {}, required};
    op.attrs.push_back(has_default ? spec.or_else(read_default(fallback, spec)) : spec);
  } else {
    throw Invalid(unknown_name(
        "type", type, {"Tensor", "Tensor!", "Index", "Mask", "int", "int[]", "float", "float[]", "bool", "str"}));
  }
}

}  // namespace

Op parse_schema(const std::string& schema) try {
  const std::string text = trimmed(schema);
  const std::size_t open = text.find('(');
  require(open != std::string::npos && text.back() == ')' && text.find("->") == std::string::npos,
          "write it as in \"scale(Tensor input, float alpha=1)\", with nothing after the bracket");
  Op op{.name = checked_name(text.substr(0, open))};
  for (const std::string& part : split_parameters(text.substr(open + 1, text.size() - open - 2))) {
    add_parameter(part, op);
  }
  return op;
} catch (const Invalid& error) {
  throw Invalid(fmt::format("the schema {}: {}", in_quotes(schema), error.what()));
}

std::vector<std::string> parameter_names(const Op& op) {
  std::vector<std::string> names;
  for (const InputSpec& input : op.inputs) names.push_back(input.name);
  for (const AttrSpec& attr : op.attrs) names.push_back(attr.name);
  return names;
}

}  // namespace opdiff
