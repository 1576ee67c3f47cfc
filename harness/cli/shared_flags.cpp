#include "harness/cli/shared_flags.hpp"

#include <iostream>
#include <sstream>

#include "harness/system/text.hpp"
#include "reports/printable.hpp"
#include "reports/staged_file.hpp"

namespace opdiff {

void add_selection_flags(Flags& flags, Selection& selection) {
  flags.add({"cases", "FILE|DIR", "Case files, or folders of them. The default is the smoke suite."}, selection.paths);
  flags.add({"--filter", "GLOB", "Only cases whose name matches; * and ? are special. May be repeated."},
            selection.filters);
  flags.add({"--tag", "TAG", "Only cases with this tag. May be repeated."}, selection.tags);
  flags.add({"--op", "OP", "Only cases of this op. May be repeated."}, selection.ops);
  flags.add({"--seed", "N", "Replaces every case's seed."}, selection.seed);
}

Selection or_smoke_suite(Selection selection) {
  if (selection.paths.empty()) selection.paths.push_back(shipped_suite("smoke"));
  return selection;
}

Suite load_and_tell(const Selection& selection) {
  Omissions omissions;
  Suite suite = load_suite(or_smoke_suite(selection), &omissions);
  for (const std::string& note : omissions.notes) std::cerr << printable(note) << '\n';
  return suite;
}

void finish_output() {
  // A reader that has stopped early, as `head` does, has all that it wants.
  check_write((std::fflush(stdout) == 0 && std::ferror(stdout) == 0) || errno == EPIPE, "the standard output");
}

Screening read_screening(const std::string& word) {
  const auto* found = std::ranges::find(kScreeningNames, lower_case(word));
  if (found == kScreeningNames.end()) throw Invalid(unknown_name("--screen", word, as_strings(kScreeningNames)));
  return static_cast<Screening>(found - kScreeningNames.begin());
}

Allowances read_allowances(const std::vector<std::string>& words) {
  Allowances allowances = 0;
  for (const std::string& word : words) {
    std::istringstream names(word);
    for (std::string name; std::getline(names, name, ',');) allowances |= allowance_named(name);
  }
  return allowances;
}

}  // namespace opdiff
