// From a name on the command line to what a worker must load.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace opdiff {

struct BackendSpec {
  std::string name;         ///< As it was given, and as results show it.
  std::string library;      ///< A path, a framework's name, or "recorded".
  std::string option;       ///< What followed the colon.
  std::string missing;      ///< If it is known already that it cannot run here, why.
  bool is_shipped = false;  ///< It came with opdiff, and so implements the built-in ops.
  bool strict = false;
  std::vector<std::string> variables;  ///< For its worker's environment, each NAME=VALUE.
  std::string gpu;                     ///< The GPU that its workers are held to, if any.
  std::optional<double> timeout;       ///< From --timeout, which bears on starting and closing too.

  bool is_recorded() const { return library == "recorded"; }
};

/// Throws Invalid, with the nearest name, for one that is neither built in nor a path.
BackendSpec resolve_backend(const std::string& name);

/// Those that a run uses when it names none.
const std::vector<std::string>& default_backends();
/// Every name that needs neither a path nor Python.
std::vector<std::string> builtin_backends();

}  // namespace opdiff
