// The cases of a run. All are checked when it is loaded; each is built again when its turn comes, to keep it small.
#pragma once

#include <set>

#include "harness/cases/case.hpp"

namespace opdiff {

struct Selection {
  std::vector<std::string> paths;    ///< Files, and folders that are searched for *.json.
  std::vector<std::string> filters;  ///< A case's name, with or without its sweep's values, matches one of them.
  std::vector<std::string> tags;     ///< It has one of them.
  std::vector<std::string> ops;      ///< It is of one of them.
  std::optional<std::uint64_t> seed;
  std::vector<std::string> op_files;  ///< Those of --ops. They are loaded before the suite is.
};

struct CaseOrigin;

struct SuiteEntry {
  std::string name;
  const Op* op;
  double work;  ///< As Case::work.
  bool has_recording;
  std::shared_ptr<const CaseOrigin> origin;
  std::int64_t index;  ///< Within its sweep.
  std::string hash;    ///< As Case::hash.
  std::optional<double> timeout;

  const std::string& file() const;
  /// As it would be written alone.
  Json json() const;
  std::unique_ptr<Case> build() const;
};

using Suite = std::vector<SuiteEntry>;

/// What a suite leaves out.
struct Omissions {
  std::set<std::string> unselected;    ///< The names of cases.
  std::vector<std::string> unmatched;  ///< The filters and tags that no case has, as in `--tag "quick"`.
  std::vector<std::string> notes;      ///< Sentences on hidden folders, and on flags that add no case.
};

/// Throws Invalid, naming the file and the line or case, for a fault in any case, selected or not.
Suite load_suite(const Selection& selection, Omissions* omissions = nullptr);

/// Only * and ? are special.
bool matches_glob(std::string_view pattern, std::string_view text);

/// The folder of a suite that comes with opdiff, such as "smoke".
std::string shipped_suite(std::string_view name);

}  // namespace opdiff
