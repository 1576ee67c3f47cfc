// A worker's life: open a backend, then run cases until the runner closes the socket.
#pragma once

#include <opdiff/opdiff.h>

#include <functional>
#include <string>

namespace opdiff {

struct ServeOptions {
  std::string option;  ///< What followed the colon in the backend's name.
  bool strict = false;
  std::string library_folder;  ///< lib/opdiff, where the library that drives a GPU is.
  /// The backend is known to put all its work on the stream that it is given, as opdiff's own do.
  bool keeps_to_stream = false;
};

/// If `load` throws, the runner is told that the backend cannot run here, and why.
void serve(const std::function<const opdiff_backend*()>& load, const ServeOptions& options);

}  // namespace opdiff
