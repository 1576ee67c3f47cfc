#include "reports/read.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "reports/journal.hpp"
#include "reports/printable.hpp"
#include "reports/spill.hpp"

namespace opdiff {
namespace {

using Json = nlohmann::json;

/// A member that is absent keeps its default, since a baseline holds only a few.
template <class T>
void take(const Json& json, const char* key, T& into) {
  if (const auto member = json.find(key); member != json.end()) member->get_to(into);
}

const Json& member(const Json& json, const char* key) {
  static const Json kAbsent;
  const auto found = json.find(key);
  return found == json.end() ? kAbsent : *found;
}

double number_from(const Json& json) {
  if (json == "nan") return NAN;
  if (json == "inf") return INFINITY;
  return json == "-inf" ? -INFINITY : json.get<double>();
}

Verdict verdict_from(const std::string& name) {
  const auto* found = std::ranges::find(kVerdictNames, name);
  if (found == kVerdictNames.end()) throw std::runtime_error(fmt::format("unknown verdict \"{}\"", name));
  return static_cast<Verdict>(found - kVerdictNames.begin());
}

OutputResult output_from(const Json& json) {
  OutputResult output;
  json.at("name").get_to(output.name);
  take(json, "elements", output.elements);
  take(json, "checked", output.checked);
  take(json, "undecidable", output.undecidable);
  take(json, "wrong", output.wrong);
  take(json, "bound_used", output.bound_used);
  take(json, "largest_error", output.largest_error);
  take(json, "not_finite", output.not_finite);
  for (const Json& rerun : member(json, "reruns")) {
    output.reruns.push_back({rerun.value("bound_used", 0.0), rerun.value("largest_error", 0.0),
                             rerun.value("wrong", std::int64_t{0}), rerun.value("not_finite", std::int64_t{0})});
  }
  take(json, "screened", output.screened);
  take(json, "weak", output.weak);
  take(json, "first_wrong", output.first_wrong);
  take(json, "histogram", output.histogram);
  take(json, "expected_shape", output.expected_shape);
  take(json, "actual_shape", output.actual_shape);
  for (const Json& element : member(json, "worst")) {
    output.worst.push_back({element.at("index").get<std::vector<std::int64_t>>(), number_from(element.at("expected")),
                            number_from(element.at("actual")), number_from(element.at("bound")),
                            number_from(element.value("limit", Json(0)))});
  }
  const Json& map = member(json, "heat_map");
  take(map, "rows", output.heat_map.rows);
  take(map, "columns", output.heat_map.columns);
  take(map, "checked", output.heat_map.checked);
  take(map, "wrong", output.heat_map.wrong);
  return output;
}

Timing timing_from(const Json& json) {
  Timing timing;
  json.at("pass").get_to(timing.pass);
  json.at("median_s").get_to(timing.median);
  take(json, "runs", timing.runs);
  take(json, "low_s", timing.low);
  take(json, "high_s", timing.high);
  take(json, "bytes", timing.bytes);
  take(json, "operations", timing.operations);
  take(json, "limit", timing.limit);
  take(json, "no_limit", timing.no_limit);
  take(json, "peak", timing.peak);
  take(json, "share", timing.share);
  return timing;
}

void take_arguments(const Json& json, Result& result) {
  for (const Json& entry : member(json, "inputs")) {
    InputLayout& input = result.inputs.emplace_back();
    take(entry, "name", input.name);
    take(entry, "dtype", input.dtype);
    take(entry, "shape", input.shape);
    take(entry, "strides", input.strides);
    take(entry, "offset", input.offset);
  }
  for (const auto& attr : member(json, "attrs").items()) result.attrs.emplace_back(attr.key(), attr.value());
}

LoadedFiles files_from(const Json& json) {
  LoadedFiles files;
  for (const Json& file : json) files[file.at("path")] = {file.at("name"), file.at("fingerprint")};
  return files;
}

Result result_from(const Json& json) {
  Result result;
  json.at("case").get_to(result.case_name);
  json.at("backend").get_to(result.backend);
  result.verdict = verdict_from(json.at("verdict").get<std::string>());
  take(json, "op", result.op);
  take(json, "dtype", result.dtype);
  take(json, "case_hash", result.case_hash);
  take(json, "variant", result.variant);
  take(json, "algorithm", result.algorithm);
  take(json, "message", result.message);
  take(json, "cause", result.cause);
  take(json, "allowed", result.allowed);
  take(json, "needs", result.needs);
  take(json, "reproduce", result.reproduce);
  take(json, "source", result.source);
  take(json, "layer", result.layer);
  take(json, "step", result.step);
  take(json, "seconds", result.seconds);
  take(json, "signal", result.signal);
  take(json, "log", result.log);
  take(json, "backtrace", result.backtrace);
  take(json, "damaged", result.damaged);
  take(json, "forward_only", result.forward_only);
  for (const Json& verdict : member(json, "verdicts")) result.verdicts.push_back(verdict_from(verdict));
  take_arguments(json, result);
  for (const Json& output : member(json, "outputs")) result.outputs.push_back(output_from(output));
  for (const Json& timing : member(json, "timings")) result.timings.push_back(timing_from(timing));
  spill_plots(result);
  return result;
}

void take_head(const Json& json, Report& report) {
  if (!member(json, "results").is_array()) throw std::runtime_error("it has no list of \"results\"");
  if (member(json, "version") != 1) throw std::runtime_error("its \"version\" is not 1");
  report.revision = json.value("revision", 0);
  report.loaded = files_from(member(json, "loaded"));
  take(json, "unmatched", report.unmatched);
  take(json, "command", report.command);
  take(json, "started", report.started);
  take(json, "seconds", report.seconds);
  take(json, "not_run", report.not_run);
  take(json, "selection", report.selection);
  take(json, "suite", report.suite);
  take(member(json, "shard"), "index", report.shard.index);
  take(member(json, "shard"), "count", report.shard.count);
  if (report.not_run < 0 || report.shard.index < 1 || report.shard.index > report.shard.count) {
    throw std::runtime_error(R"(its "shard" or "not_run" is out of range)");
  }
  const Json& environment = member(json, "environment");
  take(environment, "opdiff", report.environment.opdiff);
  take(environment, "cpu", report.environment.cpu);
  take(environment, "variables", report.environment.variables);
  for (const auto& entry : member(environment, "backends").items()) {
    BackendInfo& backend = report.environment.backends[entry.key()];
    take(entry.value(), "device", backend.device);
    take(entry.value(), "libraries", backend.libraries);
    take(entry.value(), "unavailable", backend.unavailable);
    take(entry.value(), "named", backend.named);
  }
}

/// Each result is converted and dropped as it ends: a whole report as a JSON tree would take ten times the memory.
Report parse_report(std::istream& file) {
  Report report;
  bool in_results = false;
  const auto on_event = [&](int depth, Json::parse_event_t event, Json& json) {
    if (depth == 1 && event == Json::parse_event_t::key) in_results = json == "results";
    if (depth != 2 || !in_results || event != Json::parse_event_t::object_end) return true;
    try {
      report.results.push_back(result_from(json));
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("result {}: {}", report.results.size() + 1, error.what()));
    }
    return false;
  };
  const Json head = Json::parse(file, on_event, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  take_head(head, report);
  if (!head.at("results").empty()) throw std::runtime_error("one of its \"results\" is not an object");
  return report;
}

std::filesystem::path file_of(const std::filesystem::path& path) {
  return std::filesystem::is_directory(path) ? path / "report.json" : path;
}

}  // namespace

Report read_report(const std::string& path) {
  const std::string name = file_of(path);
  std::ifstream file(name);
  if (!file) throw std::system_error(errno, std::generic_category(), "cannot read " + printable(name));
  try {
    return parse_report(file);
  } catch (const std::exception& error) {
    throw std::runtime_error(printable(fmt::format("{} is not an opdiff report: {:.300}", name, error.what())));
  }
}

Report read_current_report(const std::string& path) {
  std::filesystem::path file = file_of(path);
  if (file.filename() != "report.json" && std::filesystem::is_regular_file(file))
    file = std::filesystem::canonical(file);
  if (file.filename() == "report.json" && std::filesystem::exists(file.parent_path() / kJournalName)) {
    throw std::runtime_error(printable(path) + " holds a run that has not finished; finish it with --resume");
  }
  return read_report(path);
}

Result parse_result(std::string_view json) { return result_from(Json::parse(json)); }

LoadedFiles parse_loaded(std::string_view json) { return files_from(Json::parse(json)); }

}  // namespace opdiff
