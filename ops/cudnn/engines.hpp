// The engines that cuDNN has for an operation graph, and the numeric shortcuts that each takes.
#pragma once

#include "ops/cudnn/library.hpp"

namespace opdiff::cudnn {

using Notes = std::vector<cudnnBackendNumericalNote_t>;

/// The opdiff_allowance bits that an engine's numerical notes imply for data of this type.
std::uint32_t allowances_for(const Notes& notes, cudnnDataType_t type);

/// An engine with its knobs set, which is one choice of kernels.
struct Engine {
  explicit Engine(Descriptor configuration);

  bool has(cudnnBackendNumericalNote_t note) const { return std::ranges::count(notes, note) > 0; }
  /// Any other engine may turn a NaN into a number.
  bool keeps_nan() const { return has(CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP); }

  Descriptor configuration;
  /// As in "eng38_k2=1_k14=3": cuDNN's numbers for the engine and its knobs, whatever their place in a ranking.
  std::string name;
  Notes notes;
  /// Making its plan compiles a kernel, which can take seconds.
  bool is_compiled;
};

/// An engine that is ready to run.
struct Choice {
  Engine engine;
  Descriptor execution;
};

Descriptor graph_of(const Library& library, const std::vector<Descriptor>& operations);

/// Those that the heuristics offer, best first, and then the fallbacks.
std::vector<Engine> suggested_engines(const Library& library, const Descriptor& graph);

/// Those, and then each other engine that accepts the graph with its default knobs, which a user's autotuner may pick.
std::vector<Engine> all_engines(const Library& library, const Descriptor& graph);

/// An engine that is on offer may still refuse. If all do, this throws the last refusal, and if there are none it
/// declines with `otherwise`.
Choice first_that_plans(const Library& library, const std::vector<Engine>& engines, const std::string& otherwise);

}  // namespace opdiff::cudnn
