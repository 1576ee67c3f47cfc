// A worker's life: open a backend, then run cases until the runner closes the socket.
#pragma once

#include <opdiff/opdiff.h>
#include <opdiff/planted.h>

#include <functional>
#include <string>

namespace opdiff {

struct ServeOptions {
  std::string option;  ///< What followed the colon in the backend's name.
  bool strict = false;
  std::string library_folder;  ///< lib/opdiff, where the library that drives a GPU is.
  /// The backend is known to put all its work on the stream that it is given, as opdiff's own do.
  bool keeps_to_stream = false;
  /// Once the backend is loaded, gives its list of planted bugs, or null if it has none.
  std::function<decltype (&opdiff_planted_bugs)()> find_planted_bugs;
};

/// If `load` throws, the runner is told that the backend cannot run here, and why.
void serve(const std::function<const opdiff_backend*()>& load, const ServeOptions& options);

}  // namespace opdiff
