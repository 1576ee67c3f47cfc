#include "harness/worker/ops_protocol.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace opdiff {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OpDefinition, schema, summary, has_backward)

namespace {

std::string with_arrays(json head, const std::vector<Array>& arrays) {
  head["arrays"] = json::array();
  for (const Array& array : arrays) {
    head["arrays"].push_back({{"name", array.name},
                              {"dtype", name_of(array.dtype)},
                              {"shape", array.shape.to_vector()},
                              {"count", array.values.size()}});
  }
  std::string bytes = head.dump(-1, ' ', false, json::error_handler_t::replace) + '\0';
  for (const Array& array : arrays) {
    bytes.append(reinterpret_cast<const char*>(array.values.data()), array.values.size() * sizeof(double));
  }
  return bytes;
}

DType dtype_of(const json& object) { return dtype_named(object.at("dtype").get<std::string>()).value(); }

json split_arrays(std::string_view bytes, std::vector<Array>& arrays) {
  json head = json::parse(bytes.substr(0, bytes.find('\0')));
  bytes.remove_prefix(bytes.find('\0') + 1);
  for (const json& item : head.at("arrays")) {
    const auto count = item.at("count").get<std::size_t>();
    if (count > bytes.size() / sizeof(double)) throw std::runtime_error("an array is cut short");
    arrays.push_back({item.at("name"), dtype_of(item), Dims(item.at("shape").get<std::vector<std::int64_t>>()),
                      std::vector<double>(count)});
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(arrays.back().values.data()), count * sizeof(double)));
  }
  return head;
}

}  // namespace

std::string serialize(const OpQuestion& question) {
  json attrs = json::object();
  for (const auto& [name, attr] : question.attrs) {
    std::vector<std::string> reals;  // JSON has no NaN.
    for (const double value : attr.reals) reals.push_back(fmt::format("{}", value));
    attrs[name] = {{"kind", attr.kind},
                   {"is_list", attr.is_list},
                   {"integers", attr.integers},
                   {"reals", reals},
                   {"text", attr.text}};
  }
  return with_arrays({{"step", question.step},
                      {"op", question.op},
                      {"dtype", name_of(question.dtype)},
                      {"attrs", attrs},
                      {"parameters", question.parameters}},
                     question.arrays);
}

std::string serialize(const OpAnswer& answer) {
  return with_arrays({{"failure", answer.failure}, {"invalid", answer.invalid}, {"ops", answer.ops}}, answer.arrays);
}

OpQuestion parse_question(std::string_view bytes) {
  OpQuestion question;
  const json head = split_arrays(bytes, question.arrays);
  head.at("step").get_to(question.step);
  head.at("op").get_to(question.op);
  head.at("parameters").get_to(question.parameters);
  question.dtype = dtype_of(head);
  for (const auto& [name, item] : head.at("attrs").items()) {
    Attr& attr = question.attrs[name];
    item.at("kind").get_to(attr.kind);
    item.at("is_list").get_to(attr.is_list);
    item.at("integers").get_to(attr.integers);
    item.at("text").get_to(attr.text);
    for (const json& real : item.at("reals"))
      attr.reals.push_back(std::strtod(real.get<std::string>().c_str(), nullptr));
  }
  return question;
}

OpAnswer parse_answer(std::string_view bytes) {
  OpAnswer answer;
  const json head = split_arrays(bytes, answer.arrays);
  head.at("failure").get_to(answer.failure);
  head.at("invalid").get_to(answer.invalid);
  head.at("ops").get_to(answer.ops);
  return answer;
}

}  // namespace opdiff
