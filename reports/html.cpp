// index.html: the page in reports/page, with the report's JSON inside it.
#include <map>
#include <tuple>

#include "harness/numerics/dtype.hpp"
#include "reports/conclusion.hpp"
#include "reports/formats.hpp"
#include "reports/json.hpp"

namespace opdiff {
namespace {

constexpr char kPageText[] =
#include "page.inc"
    ;
constexpr std::string_view kPage(kPageText, sizeof kPageText - 1);
constexpr std::string_view kDTypesSlot = "{{dtypes}}";
constexpr std::string_view kSlot = "{{report}}";

/// One bad kernel can fail 50,000 cases. Past this many bytes of findings the page stays quick to open by keeping the
/// plots and logs of only the first few of each cause, and of none past twice this.
constexpr std::size_t kEvidenceBytes = 4 << 20;
constexpr int kExamplesPerCause = 3;

/// In JSON `<` occurs only inside strings, and without it no text can end the script element.
void write_script_data(std::string_view json, StagedFile& file) {
  for (std::size_t at = json.find('<'); at != std::string_view::npos; at = json.find('<')) {
    file.write(json.substr(0, at));
    file.write("\\u003c");
    json.remove_prefix(at + 1);
  }
  file.write(json);
}

}  // namespace

void write_html(const Report& report, StagedFile& file) {
  const std::size_t slot = kPage.find(kSlot);
  std::string dtypes;
  for (const DTypeInfo& info : kDTypes) dtypes += (dtypes.empty() ? "[\"" : ", \"") + std::string(info.name) + '"';
  file.write(std::string(kPage.substr(0, slot)).replace(kPage.find(kDTypesSlot), kDTypesSlot.size(), dtypes + ']'));
  write_script_data(report_json_head(report, false), file);

  const std::vector<const Change*> changes = changes_by_result(report);
  std::map<std::tuple<std::string_view, std::string_view, bool>, int> examples;
  std::size_t spent = 0;
  for (std::size_t i = 0; i < report.results.size(); ++i) {
    const Result& result = report.results[i];
    const bool finding = is_finding(result.verdict);
    const bool known = is_known(changes[i]);
    const bool example = finding && ++examples[{result.backend, result.cause, known}] <= kExamplesPerCause;
    const bool evidence = !finding || spent < kEvidenceBytes * (example ? 2 : 1);
    const std::string json = result_json(result, evidence);
    if (finding && evidence) spent += json.size();
    file.write(i == 0 ? "\n" : ",\n");
    write_script_data(json, file);
  }
  file.write("]}");
  file.write(kPage.substr(slot + kSlot.size()));
}

}  // namespace opdiff
