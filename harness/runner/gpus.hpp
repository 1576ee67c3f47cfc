// Spreading workers over a machine's GPUs. The runner learns of them only from workers, and never touches CUDA.
#pragma once

#include "harness/runner/backend.hpp"

namespace opdiff {

struct Gpus {
  std::vector<std::string> ids;  ///< As CUDA_VISIBLE_DEVICES names them.
  std::string note;              ///< One line on which are used, and which are not.
};

/// Up to `most` of the visible GPUs, all of the same model as the one that `spec` has by default: a result must not
/// depend on which of them its case fell to. Starts a worker on each to ask.
Gpus find_gpus(const BackendSpec& spec, const std::string& model, std::int64_t most);

/// Whether any of those GPUs takes only one process at a time. Starts two workers on each to see.
bool any_is_exclusive(const BackendSpec& spec, const Gpus& gpus);

/// The same backend, with workers that see that GPU alone, as their device 0.
BackendSpec on_gpu(BackendSpec spec, const std::string& id);

/// Held by a large case, so that only one at a time draws on the memory of a GPU, or of the host.
std::mutex& large_case_turn(const BackendSpec& spec);

}  // namespace opdiff
