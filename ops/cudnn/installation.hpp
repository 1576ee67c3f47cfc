// Whether cuDNN works at all. Where it does not, it answers each case as it would an unsupported shape, and a run of
// nothing but skips would look clean.
#pragma once

#include "ops/cudnn/library.hpp"

namespace opdiff::cudnn {

// Each throws with the reason why the backend cannot run.

/// The libraries behind libcudnn load, and are of one version. This comes before any other call of cuDNN.
/// Without libcudnn_graph cuDNN aborts, and the runner reports what it printed.
void check_sub_libraries();

/// `capability` is the card's, as 75 for 7.5, and `version` is as from cudnnGetVersion.
void check_card(const std::string& name, int capability, std::size_t version);

/// A convolution that every supported card can run gets an engine.
void check_engines(const Library& library);

/// The same for a plain product, whose kernel cuDNN compiles at run time, as it does for norms and attention. The
/// other ops do without that, so this is no part of opening the backend.
void check_compiler(const Library& library);

/// As in "9.14.0".
std::string version_text(std::size_t version);

}  // namespace opdiff::cudnn
