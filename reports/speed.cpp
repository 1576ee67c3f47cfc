#include "reports/speed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "reports/printable.hpp"

namespace opdiff {
namespace {

using Row = std::vector<std::string>;

std::string duration_text(double seconds) {
  if (seconds >= 0.9995) return fmt::format("{:.2f} s", seconds);
  return seconds >= 0.9995e-3 ? fmt::format("{:.3g} ms", seconds * 1e3) : fmt::format("{:.3g} us", seconds * 1e6);
}

std::string timing_text(const Timing& timing) {
  const double spread = timing.median > 0 ? (timing.high - timing.low) / 2 / timing.median : 0;
  const std::string time = fmt::format("{} +-{:.0f}%", duration_text(timing.median), 100 * spread);
  return timing.limit.empty() ? time + ", no peak"
                              : fmt::format("{}, {:.0f}% of {}", time, 100 * timing.share, timing.limit);
}

// The quickest of a backend's variants, or else what kept it from being timed.
std::string cell(const std::vector<const Result*>& results, const std::string& backend, std::size_t pass) {
  const Result* best = nullptr;
  std::string otherwise = "-";
  for (const Result* result : results) {
    if (result->backend != backend) continue;
    if (pass >= result->timings.size()) {
      if (otherwise == "-" || is_finding(result->verdict)) otherwise = name_of(result->verdict);
    } else if (best == nullptr || result->timings[pass].median < best->timings[pass].median) {
      best = result;
    }
  }
  if (best == nullptr) return otherwise;
  return timing_text(best->timings[pass]) + (best->variant.empty() ? "" : " (" + printable(best->variant) + ")");
}

std::string aligned(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  return text;
}

std::string peak_lines(const Report& report) {
  std::set<std::string> lines;
  for (const Result& result : report.results) {
    for (const Timing& timing : result.timings) {
      if (!timing.no_limit.empty()) lines.insert("no peak: " + printable(timing.no_limit) + "\n");
      if (timing.limit == "copy") lines.insert(fmt::format("copy: {:.1f} GB/s\n", timing.peak / 1e9));
      if (timing.limit != "gemm") continue;
      lines.insert(fmt::format("gemm in {}: {:.0f} GFLOP/s\n", printable(result.dtype), timing.peak / 1e9));
    }
  }
  return fmt::format("{}", fmt::join(lines, ""));
}

}  // namespace

std::string speed_table(const Report& report) {
  if (std::ranges::all_of(report.results, [](const Result& result) { return result.timings.empty(); })) return "";
  std::vector<std::string> backends;
  std::vector<std::vector<const Result*>> cases;  // A case's results follow each other.
  for (const Result& result : report.results) {
    if (std::ranges::count(backends, result.backend) == 0) backends.push_back(result.backend);
    if (cases.empty() || cases.back()[0]->case_name != result.case_name) cases.emplace_back();
    cases.back().push_back(&result);
  }
  std::vector<Row> rows{{"case", "pass"}};
  for (const std::string& backend : backends) rows[0].push_back(printable(backend));
  for (const auto& results : cases) {
    const Result* fullest = std::ranges::max(results, {}, [](const Result* result) { return result->timings.size(); });
    for (std::size_t pass = 0; pass < fullest->timings.size(); ++pass) {
      rows.push_back({printable(fullest->case_name), printable(fullest->timings[pass].pass)});
      for (const std::string& backend : backends) rows.back().push_back(cell(results, backend, pass));
    }
  }
  return aligned(rows) + peak_lines(report);
}

}  // namespace opdiff
