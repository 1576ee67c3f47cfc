#include "harness/user_ops/schema.hpp"

#include <charconv>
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
    } else if (closing == 0 && std::string_view("[(\"'").find(letter) != std::string::npos) {
      closing = letter == '[' ? ']' : letter == '(' ? ')' : letter;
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

std::vector<std::string> checked_names(const std::string& list) {
  std::vector<std::string> names = split_parameters(list);
  for (std::string& name : names) name = checked_name(name);
  return names;
}

// Takes the axes out of "Tensor[rows, n] x", and the limits out of "Index target < n".
Form take_form(std::string& declared) {
  Form form;
  for (std::size_t sign = declared.rfind('<'); sign != std::string::npos; sign = declared.rfind('<')) {
    form.limits.push_back(checked_name(declared.substr(sign + 1)));
    declared = trimmed(declared.substr(0, sign));
  }
  const std::size_t open = declared.find('[');
  const std::size_t close = declared.find(']');
  if (close == std::string::npos || open > close || declared.starts_with("int[") || declared.starts_with("float["))
    return form;
  form.axes = checked_names(declared.substr(open + 1, close - open - 1));
  require(form.axes->size() <= kMaxRank, "{} has over {} axes", in_quotes(declared), kMaxRank);
  declared.erase(open, close + 1 - open);
  return form;
}

// A dtype's name is a type too, for a tensor that always has that dtype.
std::map<std::string, InputSpec> input_types() {
  std::map<std::string, InputSpec> types;
  std::vector<DType> narrow;
  for (const DTypeInfo& info : kDTypes) {
    if (info.dtype == DType::boolean) continue;
    types.emplace(info.name, input::one_of("", {info.dtype}));
    if (info.bits <= 8) narrow.push_back(info.dtype);
  }
  types.emplace("Tensor", input::real("").of_any_float().or_one_of(narrow));
  types.emplace("Tensor!", input::real("").of_any_float().with(&InputSpec::updated, true));
  types.emplace("Index", input::index("").or_one_of({DType::i8, DType::u8, DType::i4, DType::u4}));
  types.emplace("Mask", input::mask(""));
  return types;
}

void add_parameter(const std::string& text, Schema& schema) {
  Op& op = schema.op;
  static const std::map<std::string, InputSpec> inputs = input_types();
  static const std::map<std::string, AttrSpec> attrs{{"int", attr::integer("")}, {"int[]", attr::integers("")},
                                                     {"float", attr::real("")},  {"float[]", attr::reals("")},
                                                     {"bool", attr::flag("")},   {"str", attr::text("")}};
  const std::size_t equals = text.find('=');
  std::string declared = trimmed(text.substr(0, equals));
  const Form form = take_form(declared);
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
  require(form.limits.empty() || type == "Index", "{} has a limit, but is no Index", in_quotes(name));
  if (inputs.contains(type)) {
    require(!has_default, "the input {} cannot have a default", in_quotes(name));
    op.inputs.push_back(inputs.at(type).with(&InputSpec::required, required));
    op.inputs.back().name = name;
    schema.forms[name] = form;
  } else if (attrs.contains(type)) {
    const AttrSpec spec{name, attrs.at(type).kind, attrs.at(type).takes_list, {}, required};
    op.attrs.push_back(has_default ? spec.or_else(read_default(fallback, spec)) : spec);
  } else {
    throw Invalid(unknown_name(
        "type", type, {"Tensor", "Tensor!", "Index", "Mask", "int", "int[]", "float", "float[]", "bool", "str"}));
  }
}

// "Exact codes", or "Index(x, dim) indices".
void add_result(const std::string& text, Schema& schema) {
  if (text.starts_with("Exact ")) {
    schema.exact.insert(checked_name(text.substr(text.find(' '))));
    return;
  }
  const std::size_t close = text.find(')');
  const std::size_t open = text.find('(');
  const auto parts = split_parameters(close == std::string::npos ? "" : text.substr(open + 1, close - open - 1));
  require(text.starts_with("Index(") && parts.size() == 2,
          "after the arrow, name only special outputs, as in \"Exact output\" or \"Index(input, dim) indices\"");
  const IndexInto into{checked_name(parts[0]), trimmed(parts[1])};
  require(schema.forms.contains(into.input), "{} is no input", in_quotes(into.input));
  const auto attr = std::ranges::find(schema.op.attrs, into.axis, &AttrSpec::name);
  require(attr == schema.op.attrs.end() ? integer_in(into.axis).has_value() : attr->kind == Attr::Kind::integer,
          "the axis {} is neither a number nor an int attr", in_quotes(into.axis));
  schema.indices[checked_name(text.substr(close + 1))] = into;
}

void require_known_limits(const Schema& schema) {
  std::set<std::string> sizes;
  for (const auto& [name, form] : schema.forms) {
    if (form.axes) sizes.insert(form.axes->begin(), form.axes->end());
  }
  for (const auto& [name, form] : schema.forms) {
    for (const std::string& limit : form.limits) {
      require(integer_in(limit) || sizes.contains(limit), "the limit {} is the name of no axis", in_quotes(limit));
    }
  }
}

}  // namespace

Schema parse_schema(const std::string& schema) try {
  const std::size_t last_arrow = schema.rfind("->");
  // One that is followed by a quote is inside a default.
  const std::size_t arrow =
      schema.find_first_of("\"'", last_arrow) == std::string::npos ? last_arrow : std::string::npos;
  const std::string text = trimmed(schema.substr(0, arrow));
  const std::size_t open = text.find('(');
  require(open != std::string::npos && text.back() == ')', "write it as in \"scale(Tensor input, float alpha=1)\"");
  Schema parsed{{.name = checked_name(text.substr(0, open))}};
  for (const std::string& part : split_parameters(text.substr(open + 1, text.size() - open - 2))) {
    add_parameter(part, parsed);
  }
  for (const std::string& part : split_parameters(arrow == std::string::npos ? "" : schema.substr(arrow + 2))) {
    add_result(trimmed(part), parsed);
  }
  require_known_limits(parsed);
  return parsed;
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
