#include "reports/baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "reports/conclusion.hpp"
#include "reports/json.hpp"
#include "reports/printable.hpp"
#include "reports/read.hpp"
#include "reports/staged_file.hpp"
#include "reports/wording.hpp"

namespace opdiff {
namespace {

auto key_of(const Result* result) { return std::tie(result->case_name, result->backend, result->variant); }

std::vector<const Result*> sorted_results(const Report& report) {
  std::vector<const Result*> results;
  results.reserve(report.results.size());
  for (const Result& result : report.results) results.push_back(&result);
  std::ranges::stable_sort(results, {}, key_of);
  return results;
}

}  // namespace

Report read_baseline(const std::string& path) {
  Report baseline = read_report(path);
  if (baseline.not_run > 0) {
    throw std::runtime_error(printable(path) + " cannot be a baseline: " + conclusion_of(baseline).shortfall);
  }
  // A merge in git can leave both sides' lines.
  const std::vector<const Result*> results = sorted_results(baseline);
  const auto repeated = std::ranges::adjacent_find(results, [](const Result* a, const Result* b) {
    return key_of(a) == key_of(b) && (a->verdict != b->verdict || a->case_hash != b->case_hash);
  });
  if (repeated != results.end()) {
    throw std::runtime_error(fmt::format("{} has two different results for {}", printable(path), title_of(**repeated)));
  }
  return baseline;
}

void write_baseline(const Report& report, const std::string& path) {
  std::string fault = conclusion_of(report).shortfall;
  if (report.shard.count > 1) fault = "it is one shard of a run; merge the shards first";
  if (!fault.empty()) throw std::runtime_error("the report cannot be a baseline: " + fault);

  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
  StagedFile file(path);
  file.write(baseline_json_head(report));
  const char* separator = "\n";
  for (const Result* result : sorted_results(report)) {
    file.write(std::exchange(separator, ",\n"));
    file.write(baseline_result_json(*result));
  }
  file.write("\n]}\n");
  file.commit();
}

}  // namespace opdiff
