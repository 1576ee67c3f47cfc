// Flags that several commands have.
#pragma once

#include "harness/cases/suite.hpp"
#include "harness/cli/command.hpp"
#include "harness/compare/judge.hpp"

namespace opdiff {

inline const Flags::About kReportFlag{"--report", "DIR",
                                      "Writes report.json, index.html, junit.xml and summary.md there."};
inline const Flags::About kBaselineFlag{"--baseline", "REPORT",
                                        "Fails only on what is worse than in this report or baseline file."};

void add_selection_flags(Flags& flags, Selection& selection);

/// A command that has this flag calls load_user_ops.
inline const Flags::About kOpsFlag{"--ops", "FILE", "A .py or .so file that defines ops of your own. May be repeated."};

/// With no path, the shipped smoke suite.
Selection or_smoke_suite(Selection selection);
/// Loads that, and says on standard error what it leaves out.
Suite load_and_tell(const Selection& selection);

/// For a command whose output is its result. Throws std::system_error if that was not all written.
void finish_output();

inline const Flags::About kScreenFlag{"--screen", "auto|always|never",
                                      "When vector code passes the elements that are surely right."};
Screening read_screening(const std::string& word);

/// Each word may hold several names, separated by commas.
Allowances read_allowances(const std::vector<std::string>& words);

}  // namespace opdiff
