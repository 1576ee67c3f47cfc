// A shrunk failure, handed to the user: a case file, a few lines of text, and for PyTorch a script.
#pragma once

#include "harness/fuzz/shrink.hpp"
#include "harness/runner/run.hpp"

namespace opdiff {

/// The one backend of `options`. Throws Invalid for one that cannot run new cases.
BackendSpec searchable_backend(const RunOptions& options);
/// Says why, if it cannot run here.
bool can_run(Backend& backend);

inline bool is_reference_at_fault(const Result& result) { return result.cause == kBrokenReference; }

void hand_over(const Shrunk& shrunk, const std::string& name, const std::string& path, const RunOptions& options);

/// Writes a script that needs only PyTorch, and fails as the case does. False if PyTorch was never called.
bool write_torch_script(const Failure& failure, BackendSpec spec, const CheckOptions& options, const std::string& path);

}  // namespace opdiff
