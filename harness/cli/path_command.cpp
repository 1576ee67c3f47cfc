#include <map>

#include "harness/cli/shared_flags.hpp"
#include "harness/runner/run.hpp"
#include "harness/system/system.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

int print_path(const std::string& what) {
  const std::map<std::string, std::string> folders{{"cases", "share/opdiff/cases"},
                                                   {"cmake", "lib/cmake/opdiff"},
                                                   {"examples", "share/opdiff/examples"},
                                                   {"include", "lib/opdiff/include"}};
  if (!folders.contains(what)) throw Invalid(unknown_name("path", what, {"cases", "cmake", "examples", "include"}));
  fmt::print("{}/{}\n", installation_prefix(), folders.at(what));
  finish_output();
  return kSuccess;
}

Action declare_path(Flags& flags) {
  const auto what = std::make_shared<std::string>();
  flags.add({"what", "cases|cmake|examples|include", "Which folder.", true}, *what);
  return [what](const std::vector<std::string>&) { return print_path(*what); };
}

const Command path_command("path", "Prints where the suites, the CMake package, the examples or the headers are.",
                           declare_path);

}  // namespace
}  // namespace opdiff
