// junit.xml. It has a failure or an error exactly when the run's status is not 0.
#include <fmt/format.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/conclusion.hpp"
#include "reports/formats.hpp"
#include "reports/printable.hpp"
#include "reports/wording.hpp"

namespace opdiff {
namespace {

struct TestCase {
  std::string group;
  std::string name;
  double seconds = 0;
  std::string_view state;  ///< "failure", "error", "skipped", or empty for a pass.
  std::string_view type;
  std::string message;
  std::vector<std::string> lines;
};

void write_case(const TestCase& test, StagedFile& file) {
  pugi::xml_document document;
  pugi::xml_node node = document.append_child("testcase");
  node.append_attribute("classname") = printable(test.group).c_str();
  node.append_attribute("name") = printable(test.name).c_str();
  node.append_attribute("time") = fmt::format("{:.3f}", test.seconds).c_str();
  if (!test.state.empty()) {
    pugi::xml_node state = node.append_child(std::string(test.state).c_str());
    if (test.state != "skipped") state.append_attribute("type") = std::string(test.type).c_str();
    state.append_attribute("message") = printable(test.message).c_str();
    if (!test.lines.empty()) state.text() = fmt::format("{}", fmt::join(test.lines, "\n")).c_str();
  }
  std::ostringstream text;
  node.print(text, " ", pugi::format_indent, pugi::encoding_utf8, 2);
  file.write(text.str());
}

std::string test_name(const auto& keyed) {
  return keyed.variant.empty() ? keyed.case_name : fmt::format("{} ({})", keyed.case_name, keyed.variant);
}

std::string_view state_of(const Result& result, const Change* change) {
  if (change != nullptr && is_regression(change->kind)) return "failure";
  if (is_known(change)) return "skipped";
  if (is_finding(result.verdict)) return "failure";
  return result.verdict == Verdict::skip ? "skipped" : "";
}

TestCase test_of(const Result& result, const Change* change) {
  TestCase test{result.backend,           test_name(result),       result.seconds,
                state_of(result, change), name_of(result.verdict), result.message};
  if (is_finding(result.verdict)) test.lines = finding_lines(result);
  if (change != nullptr) test.message = fmt::format("{}: {}", label_of(change->kind), result.message);
  return test;
}

/// What is no result: backward passes that a backend lacks, passes that vanished, and work that did not run.
std::vector<TestCase> missing_work(const Report& report, const Conclusion& conclusion) {
  std::vector<TestCase> tests;
  for (const Result& result : report.results) {
    if (result.verdict != Verdict::pass || !result.forward_only) continue;
    tests.push_back({result.backend, test_name(result) + ", backward", 0, "skipped", "", result.message});
  }
  if (report.comparison) {
    for (const Change& change : report.comparison->changes) {
      if (change.result >= 0 || !is_regression(change.kind)) continue;
      tests.push_back({change.backend, test_name(change), 0, "failure", name_of(change.kind),
                       fmt::format("{}: {}", label_of(change.kind), change.message)});
    }
  }
  if (!conclusion.shortfall.empty())
    tests.push_back({"opdiff", "the whole run", 0, "error", "incomplete", conclusion.shortfall});
  return tests;
}

}  // namespace

void write_junit(const Report& report, StagedFile& file) {
  const std::vector<const Change*> changes = changes_by_result(report);
  const std::vector<TestCase> missing = missing_work(report, conclusion_of(report));
  std::map<std::string_view, std::int64_t> states;
  for (std::size_t i = 0; i < changes.size(); ++i) ++states[state_of(report.results[i], changes[i])];
  for (const TestCase& test : missing) ++states[test.state];

  // The outer tags hold no users' text, and are written directly so that the document is never whole in memory.
  const std::string totals =
      fmt::format(R"(name="opdiff" tests="{}" failures="{}" errors="{}" time="{:.3f}")",
                  changes.size() + missing.size(), states["failure"], states["error"], report.seconds);
  file.write("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
  file.write(fmt::format("<testsuites {0}>\n <testsuite {0} skipped=\"{1}\">\n", totals, states["skipped"]));
  for (std::size_t i = 0; i < changes.size(); ++i) write_case(test_of(report.results[i], changes[i]), file);
  for (const TestCase& test : missing) write_case(test, file);
  file.write(" </testsuite>\n</testsuites>\n");
}

}  // namespace opdiff
