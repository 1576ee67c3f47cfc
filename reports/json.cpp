#include "reports/json.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "reports/conclusion.hpp"
#include "reports/spill.hpp"

namespace opdiff {
namespace {

using OrderedJson = nlohmann::ordered_json;

std::string text_of(const OrderedJson& json, int indent = -1) {
  return json.dump(indent, ' ', false, OrderedJson::error_handler_t::replace);
}

/// Values that JSON lacks are written as in case files.
OrderedJson number_json(double value) {
  if (std::isnan(value)) return "nan";
  if (std::isinf(value)) return value > 0 ? "inf" : "-inf";
  return value;
}

void add_unless_empty(OrderedJson& json, const char* key, const std::string& text) {
  if (!text.empty()) json[key] = text;
}

void add_evidence(OrderedJson& json, const OutputResult& output) {
  for (const WrongElement& element : output.worst) {
    OrderedJson& entry = json["worst"].emplace_back();
    entry["index"] = element.index;
    entry["expected"] = number_json(element.expected);
    entry["actual"] = number_json(element.actual);
    entry["bound"] = number_json(element.bound);
    if (element.limit > 0) entry["limit"] = number_json(element.limit);
  }
  if (!output.histogram.empty()) json["histogram"] = output.histogram;
  if (output.heat_map.checked.empty()) return;
  OrderedJson& map = json["heat_map"];
  map["rows"] = output.heat_map.rows;
  map["columns"] = output.heat_map.columns;
  map["checked"] = output.heat_map.checked;
  map["wrong"] = output.heat_map.wrong;
}

double finite_share(double share) { return share <= kInfiniteShare ? share : kInfiniteShare; }

/// A share that is past its bound stays so.
double three_digits(double number) {
  if (number == 0 || number >= kInfiniteShare) return number;
  const double nearest = std::strtod(fmt::format("{:.2e}", number).c_str(), nullptr);
  return nearest > 1 || number <= 1 ? nearest : 1.01;
}

void add_severity(OrderedJson& json, const Severity& severity, double (*rounded)(double)) {
  json["wrong"] = severity.wrong;
  json["bound_used"] = rounded(finite_share(severity.bound_used));
  if (severity.largest_error != 0) json["largest_error"] = rounded(severity.largest_error);
  if (severity.not_finite != 0) json["not_finite"] = severity.not_finite;
}

void add_severities(OrderedJson& json, const OutputResult& output, double (*rounded)(double)) {
  json["checked"] = output.checked;
  add_severity(json, output.severity(), rounded);
  for (const Severity& rerun : output.reruns) add_severity(json["reruns"].emplace_back(), rerun, rounded);
}

void add_arguments(OrderedJson& json, const Result& result) {
  for (const InputLayout& input : result.inputs) {
    OrderedJson& entry = json["inputs"].emplace_back();
    entry["name"] = input.name;
    entry["dtype"] = input.dtype;
    entry["shape"] = input.shape;
    if (!input.strides.empty()) entry["strides"] = input.strides;
    if (input.offset != 0) entry["offset"] = input.offset;
  }
  for (const auto& [name, value] : result.attrs) json["attrs"][name] = value;
}

void add_verdict(OrderedJson& json, const Result& result) {
  json["verdict"] = std::string(name_of(result.verdict));
  if (result.forward_only) json["forward_only"] = true;
  if (result.damaged != 0) json["damaged"] = result.damaged;
  for (const Verdict verdict : result.verdicts) json["verdicts"].push_back(std::string(name_of(verdict)));
}

OrderedJson files_json(const LoadedFiles& files) {
  OrderedJson json = OrderedJson::array();
  for (const auto& [path, file] : files) {
    json.push_back({{"path", path}, {"name", file.name}, {"fingerprint", file.fingerprint}});
  }
  return json;
}

OrderedJson output_json(const OutputResult& output, bool evidence) {
  OrderedJson json;
  json["name"] = output.name;
  json["elements"] = output.elements;
  add_severities(json, output, [](double number) { return number; });
  if (output.undecidable != 0) json["undecidable"] = output.undecidable;
  if (output.screened != 0) json["screened"] = output.screened;
  if (output.weak) json["weak"] = true;
  // An empty index is a scalar's, or else means that the wrong values were only counted.
  if (!output.first_wrong.empty() || (output.wrong != 0 && output.elements == 1))
    json["first_wrong"] = output.first_wrong;
  add_unless_empty(json, "expected_shape", output.expected_shape);
  add_unless_empty(json, "actual_shape", output.actual_shape);
  if (evidence) add_evidence(json, output);
  return json;
}

OrderedJson timing_json(const Timing& timing) {
  OrderedJson json;
  json["pass"] = timing.pass;
  json["runs"] = timing.runs;
  json["median_s"] = timing.median;
  json["low_s"] = timing.low;
  json["high_s"] = timing.high;
  json["bytes"] = timing.bytes;
  json["operations"] = timing.operations;
  if (!timing.no_limit.empty()) json["no_limit"] = timing.no_limit;
  if (timing.limit.empty()) return json;
  json["limit"] = timing.limit;
  json["peak"] = timing.peak;
  json["share"] = timing.share;
  return json;
}

OrderedJson environment_json(const Environment& environment) {
  OrderedJson json;
  json["opdiff"] = environment.opdiff;
  json["cpu"] = environment.cpu;
  json["variables"] = environment.variables;
  json["backends"] = OrderedJson::object();
  for (const auto& [name, backend] : environment.backends) {
    OrderedJson& entry = json["backends"][name];
    entry["device"] = backend.device;
    entry["libraries"] = backend.libraries;
    add_unless_empty(entry, "unavailable", backend.unavailable);
    if (backend.named) entry["named"] = true;
  }
  return json;
}

OrderedJson comparison_json(const Comparison& comparison) {
  OrderedJson json;
  json["baseline"] = comparison.baseline;
  json["left_out"] = comparison.left_out;
  json["environment"] = OrderedJson::array();
  for (const EnvironmentChange& change : comparison.environment) {
    json["environment"].push_back({{"name", change.name}, {"was", change.was}, {"now", change.now}});
  }
  for (const std::string_view kind : kChangeNames) json[std::string(kind)] = OrderedJson::array();
  for (const Change& change : comparison.changes) {
    OrderedJson& entry = json[std::string(name_of(change.kind))].emplace_back();
    entry["case"] = change.case_name;
    entry["backend"] = change.backend;
    entry["variant"] = change.variant;
    entry["message"] = change.message;
    if (change.result >= 0) entry["result"] = change.result;
  }
  return json;
}

std::string opening_results(OrderedJson& head) {
  head["results"] = OrderedJson::array();
  std::string text = text_of(head, 1);
  text.erase(text.rfind(']'));
  return text;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
  if (std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; })) return std::string(text);
  return OrderedJson::parse(text_of(std::string(text))).get<std::string>();
}

std::string result_json(const Result& result, bool evidence) {
  if (evidence && result.spilled_at >= 0) return spilled_json(result);
  OrderedJson json;
  json["case"] = result.case_name;
  json["op"] = result.op;
  json["dtype"] = result.dtype;
  json["case_hash"] = result.case_hash;
  json["backend"] = result.backend;
  json["variant"] = result.variant;
  json["algorithm"] = result.algorithm;
  add_verdict(json, result);
  json["message"] = result.message;
  add_unless_empty(json, "cause", result.cause);
  json["allowed"] = result.allowed;
  json["needs"] = result.needs;
  json["reproduce"] = result.reproduce;
  add_unless_empty(json, "source", result.source);
  if (result.step >= 0) {
    json["layer"] = result.layer;
    json["step"] = result.step;
  }
  json["seconds"] = std::round(result.seconds * 1e6) / 1e6;
  add_arguments(json, result);
  json["outputs"] = OrderedJson::array();
  for (const OutputResult& output : result.outputs) json["outputs"].push_back(output_json(output, evidence));
  for (const Timing& timing : result.timings) json["timings"].push_back(timing_json(timing));
  add_unless_empty(json, "signal", result.signal);
  if (evidence) {
    add_unless_empty(json, "log", result.log);
    add_unless_empty(json, "backtrace", result.backtrace);
  } else {
    json["abridged"] = true;
  }
  return text_of(json);
}

std::string loaded_json(const LoadedFiles& files) { return text_of(files_json(files)); }

std::string report_json_head(const Report& report, bool with_loaded_files) {
  const Conclusion conclusion = conclusion_of(report);
  OrderedJson json;
  json["version"] = 1;
  json["revision"] = report.revision;
  json["conclusion"] = {
      {"status", conclusion.status}, {"headline", conclusion.headline}, {"shortfall", conclusion.shortfall}};
  json["summary"] = OrderedJson::object();
  for (std::size_t verdict = 0; verdict < kVerdictNames.size(); ++verdict) {
    if (conclusion.verdicts[verdict] != 0)
      json["summary"][std::string(kVerdictNames[verdict])] = conclusion.verdicts[verdict];
  }
  json["not_run"] = report.not_run;
  json["command"] = report.command;
  json["started"] = report.started;
  json["seconds"] = report.seconds;
  json["selection"] = report.selection;
  if (!report.unmatched.empty()) json["unmatched"] = report.unmatched;
  json["suite"] = report.suite;
  json["shard"] = {{"index", report.shard.index}, {"count", report.shard.count}};
  json["environment"] = environment_json(report.environment);
  json["histogram_edges"] = kHistogramEdges;
  if (report.comparison) json["comparison"] = comparison_json(*report.comparison);
  if (with_loaded_files && !report.loaded.empty()) json["loaded"] = files_json(report.loaded);
  return opening_results(json);
}

std::string baseline_result_json(const Result& result) {
  OrderedJson json;
  json["case"] = result.case_name;
  json["backend"] = result.backend;
  add_unless_empty(json, "variant", result.variant);
  add_verdict(json, result);
  json["case_hash"] = result.case_hash;
  if (!result.allowed.empty()) json["allowed"] = result.allowed;
  if (result.verdict != Verdict::pass) add_unless_empty(json, "cause", result.cause);
  for (const OutputResult& output : result.outputs) {
    OrderedJson& entry = json["outputs"].emplace_back();
    entry["name"] = output.name;
    if (output.bound_used <= 1) {
      entry["bound_used"] = std::round(output.bound_used * 10) / 10;  // Finer, and most lines would change each run.
    } else {
      add_severities(entry, output, three_digits);
    }
  }
  return text_of(json);
}

std::string baseline_json_head(const Report& report) {
  OrderedJson json;
  json["version"] = 1;
  json["revision"] = report.revision;
  json["selection"] = report.selection;
  json["environment"] = environment_json(report.environment);
  return opening_results(json);
}

}  // namespace opdiff
