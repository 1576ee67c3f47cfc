// Between sketches and cases. A sketch runs by way of the JSON that a file gets, so the file is what was run.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "harness/cases/read_input.hpp"
#include "harness/fuzz/random_case.hpp"
#include "harness/fuzz/sketch.hpp"
#include "harness/fuzz/write_case.hpp"

namespace opdiff {
namespace {

SketchInput sketch_input(const Operand& operand, const Json& inputs, const std::string& case_file) {
  SketchInput input{.name = operand.name, .dtype = operand.dtype, .offset = operand.offset};
  input.wants_grad = operand.wants_grad;
  input.aliased_by = operand.aliased_by;
  input.set_layout(operand.shape, operand.strides);
  if (operand.fill) {
    const auto written = inputs.find(operand.name);
    if (written != inputs.end() && written->contains("fill")) input.fill = operand.fill;
    input.regions = operand.regions;
    return input;
  }
  const std::int64_t count = element_count(operand.shape);
  if (count > kMostListedValues && !operand.file.empty()) {
    input.stored = std::make_shared<Operand>(operand);
    input.file = std::filesystem::absolute(path_beside(case_file, inputs.at(operand.name).at("file")));
    return input;
  }
  auto values = std::make_shared<std::vector<double>>();
  for (std::int64_t position = 0; position < count; ++position) values->push_back(operand.value_at(position));
  input.values = std::move(values);
  return input;
}

Sketch sketch_from(const Case& test, const Json& json) {
  Sketch sketch{.op = test.op,
                .dtype = test.problem.dtype,
                .attrs = test.problem.attrs,
                .seed = test.seed,
                .rejection = without_numbers(test.rejection),
                .allowed = test.allowed,
                .worst_case = test.worst_case,
                .timeout = test.timeout,
                .work = test.work()};
  for (const Operand& operand : test.problem.operands) {
    (operand.is_upstream() ? sketch.upstreams : sketch.inputs)
        .push_back(sketch_input(operand, json.at("inputs"), test.file));
  }
  return sketch;
}

// Only what differs from the defaults, and never the shape.
Json input_details(const SketchInput& input, DType usual) {
  Json json = Json::object();
  const std::optional<Layout> layout = input.named_layout();
  if (!layout) json["strides"] = input.strides().to_vector();
  if (layout == Layout::channels_last) json["layout"] = "channels_last";
  if (layout == Layout::transposed) json["layout"] = "transposed";
  if (input.offset != 0) json["offset"] = input.offset;
  if (input.dtype != usual) json["dtype"] = name_of(input.dtype);
  if (input.values) json["values"] = attr_json(*input.values);
  if (input.stored) json["file"] = input.file;
  if (input.fill) json["fill"] = fill_json(*input.fill);
  for (const Region& region : input.regions) json["regions"].push_back(region_json(region));
  return json;
}

Json input_json(const SketchInput& input, DType usual) {
  Json json = input_details(input, usual);
  if (json.empty()) return input.shape().to_vector();
  json["shape"] = input.shape().to_vector();
  return json;
}

Json json_of(const Sketch& sketch, const std::string& name, bool with_upstreams) {
  Json json{{"name", name}, {"op", sketch.op->name}, {"dtype", name_of(sketch.dtype)}, {"inputs", Json::object()}};
  for (const SketchInput& input : sketch.inputs) {
    const InputSpec::Role role = sketch.spec_of(input).role;
    const DType usual = role == InputSpec::Role::mask ? DType::boolean : sketch.dtype;
    json["inputs"][input.name] = input_json(input, role == InputSpec::Role::index ? DType::i64 : usual);
    if (input.wants_grad) json["backward"].push_back(input.name);
  }
  for (int index = 0; index < sketch.operand_count(); ++index) {
    const SketchInput& operand = sketch.operand(index);
    if (!operand.aliased_by.empty()) json["alias"][operand.aliased_by] = operand.name;
    if (!with_upstreams || index < std::ssize(sketch.inputs)) continue;
    if (const Json upstream = input_json(operand, operand.dtype); upstream.is_object())
      json["inputs"][operand.name] = upstream;
  }
  for (const auto& [key, attr] : sketch.attrs) {
    if (!sketch.is_default(key)) json["attrs"][key] = attr_json(attr);
  }
  if (sketch.seed != 0) json["seed"] = sketch.seed;
  if (!sketch.rejection.empty()) json["expect"] = "reject";
  if (sketch.allowed != 0) json["allow"] = allowance_names(sketch.allowed);
  if (sketch.worst_case) json["bound"] = "worst_case";
  if (sketch.timeout) json["timeout_s"] = *sketch.timeout;
  return json;
}

void follow_output(const Operand& upstream, SketchInput& sketched) {
  // A graph that is cut may get another first output, even one of bool.
  if (is_float(sketched.dtype) != is_float(upstream.dtype)) sketched = {sketched.name};
  if (sketched.rank() != upstream.shape.rank()) {
    sketched.values.reset();
    sketched.stored.reset();
    sketched.regions.clear();
    sketched.set_layout(upstream.shape, upstream.strides);
  }
  for (int axis = 0; axis < sketched.rank(); ++axis) sketched.resize(axis, upstream.shape[axis]);
  sketched.dtype = upstream.dtype;
}

void follow_outputs(const Problem& problem, Sketch& sketch) {
  std::vector<SketchInput> followed;
  for (const Operand& operand : problem.operands) {
    if (!operand.is_upstream()) continue;
    const auto earlier = std::ranges::find(sketch.upstreams, operand.name, &SketchInput::name);
    followed.push_back(earlier == sketch.upstreams.end() ? SketchInput{operand.name} : *earlier);
    follow_output(operand, followed.back());
  }
  sketch.upstreams = std::move(followed);
}

}  // namespace

Sketch sketch_of(const SuiteEntry& entry) { return sketch_from(*entry.build(), entry.json()); }

Sketch random_sketch(const Op& op, std::int64_t number, const RandomCaseOptions& options) {
  const Json json = random_case(op, number, options);
  return sketch_from(*build_case(json, ""), json);
}

std::optional<Invalid> try_to_settle(Sketch& sketch) {
  try {
    const auto test = build_case(json_of(sketch, "", false), "");
    if (test->broken) return Invalid(test->broken->what());
    if (without_numbers(test->rejection) != sketch.rejection) return Invalid("it is rejected for another reason");
    if (test->backward) follow_outputs(test->problem, sketch);
    sketch.work = test->work();
    return std::nullopt;
  } catch (const Invalid& error) {
    return error;
  }
}

std::unique_ptr<Case> case_of(const Sketch& sketch, const std::string& name) {
  return build_case(json_of(sketch, name, true), "");
}

std::string attr_text(const Attr& attr) { return attr_json(attr).dump(); }

void write_sketches(const std::string& path, const std::vector<NamedSketch>& sketches) {
  write_case_file(path, std::ssize(sketches), [&](std::int64_t number) {
    Json json = json_of(sketches[number].sketch, sketches[number].name, true);
    json["note"] = sketches[number].note;
    return json;
  });
}

}  // namespace opdiff
