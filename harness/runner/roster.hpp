// Which backends take part in a run.
#pragma once

#include "harness/runner/run.hpp"

namespace opdiff {

struct Roster {
  /// Those that can run here, each with a worker that this thread started.
  std::vector<std::unique_ptr<Backend>> backends;
  std::map<std::string, BackendInfo> info;  ///< Of all that were tried.
  std::int64_t named_but_unavailable = 0;
  bool by_default = false;

  /// Unless it was named, `recorded` takes only the cases that have a recording.
  bool takes(const BackendSpec& backend, const SuiteEntry& entry) const {
    return !by_default || !backend.is_recorded() || entry.has_recording;
  }
};

/// Throws Invalid for a name that means nothing.
Roster open_backends(const RunOptions& options, const Suite& suite);

}  // namespace opdiff
