// Phrases that the terminal, JUnit and Markdown share. Users' text in them is already printable.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "reports/conclusion.hpp"
#include "reports/result.hpp"

namespace opdiff {

/// As in "1 result" and "3 results".
std::string amount(std::int64_t count, std::string_view noun);

/// As in "newly failing".
std::string_view label_of(ChangeKind kind);

/// As in "conv-3x3 on cudnn (engine 5)", for a Result or a Change.
std::string title_of(std::string_view case_name, std::string_view backend, std::string_view variant);
std::string title_of(const auto& keyed) { return title_of(keyed.case_name, keyed.backend, keyed.variant); }

/// What to say of a finding under its title: the diagnosis, the top of the evidence, and how to reproduce it.
std::vector<std::string> finding_lines(const Result& result);

/// As in "41 pass (2 weak), 1 drift".
std::string tally_of(const Conclusion& conclusion);

std::string bystander_line(std::string_view shown_name);

/// Says how much of the baseline the comparison does not cover; empty if it covers all.
std::string left_out_line(const Comparison& comparison);

/// Results with one backend, verdict and cause.
struct Group {
  const Result* first = nullptr;
  std::int64_t count = 0;
  std::string cause;
};

/// The largest group comes first.
std::vector<Group> group_by_cause(const std::vector<const Result*>& results);
std::vector<Group> group_skips(const Report& report);

}  // namespace opdiff
