#include "ops/cudnn/engines.hpp"

namespace opdiff::cudnn {
namespace {

// More than any version has, since the library that is loaded may be newer than its headers.
constexpr std::int64_t kMostNotes = 32;

std::string knobs_of(const Descriptor& configuration) {
  std::map<cudnnBackendKnobType_t, std::int64_t> knobs;
  for (const Descriptor& knob : configuration.children(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES,
                                                       CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, CUDNN_KNOB_TYPE_COUNTS)) {
    const auto type = knob.values<cudnnBackendKnobType_t>(CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, CUDNN_TYPE_KNOB_TYPE, 1);
    knobs[type.at(0)] = knob.integer(CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE);
  }
  std::string text;
  for (const auto& [type, value] : knobs) text += "_k" + std::to_string(type) + "=" + std::to_string(value);
  return text;
}

void add_if_new(std::vector<Engine>& engines, Engine engine) {
  if (std::ranges::count(engines, engine.name, &Engine::name) == 0) engines.push_back(std::move(engine));
}

std::vector<Descriptor> ranked(const Library& library, const Descriptor& graph, cudnnBackendHeurMode_t mode) try {
  const Descriptor heuristics = library.descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                    .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                                    .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode)
                                    .finalize("cuDNN's heuristics");
  return heuristics.children(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                             heuristics.count(CUDNN_ATTR_ENGINEHEUR_RESULTS));
} catch (const plugin::Unsupported&) {
  return {};
}

/// Without knobs, an engine may refuse with any status. It is then simply not on offer.
std::optional<Descriptor> configured(const Library& library, const Descriptor& graph, std::int64_t index) try {
  const Descriptor engine = library.descriptor(CUDNN_BACKEND_ENGINE_DESCRIPTOR)
                                .set(CUDNN_ATTR_ENGINE_OPERATION_GRAPH, graph)
                                .set(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, index)
                                .finalize("an engine");
  return Descriptor(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).set(CUDNN_ATTR_ENGINECFG_ENGINE, engine).finalize("an engine");
} catch (const std::runtime_error&) {
  return std::nullopt;
}

}  // namespace

std::uint32_t allowances_for(const Notes& notes, cudnnDataType_t type) {
  const auto has = [&](cudnnBackendNumericalNote_t note) { return std::ranges::count(notes, note) > 0; };
  const bool transforms = has(CUDNN_NUMERICAL_NOTE_FFT) || has(CUDNN_NUMERICAL_NOTE_WINOGRAD) ||
                          has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_4x4) || has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6) ||
                          has(CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13);
  std::uint32_t allowances = transforms ? OPDIFF_ALLOW_TRANSFORM : 0;
  // TF32 and f16 both keep 11 bits. Tensor cores cut no bits from f64 or 16-bit factors.
  if (type == CUDNN_DATA_FLOAT &&
      (has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) || has(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS))) {
    allowances |= OPDIFF_ALLOW_TF32;
  }
  // Partial sums are added in the output's type. Atomics make that a running sum, of any length.
  if (is_16_bit(type) && has(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION)) {
    allowances |= OPDIFF_ALLOW_HALF_INTERMEDIATES;
    if (has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)) allowances |= OPDIFF_ALLOW_HALF_ACCUMULATE;
  }
  return allowances;
}

Engine::Engine(Descriptor configured) : configuration(std::move(configured)) {
  const Descriptor engine =
      configuration.children(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  name = "eng" + std::to_string(engine.integer(CUDNN_ATTR_ENGINE_GLOBAL_INDEX)) + knobs_of(configuration);
  notes = engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE,
                                                     kMostNotes);
  const auto behaviors =
      engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, kMostNotes);
  is_compiled = std::ranges::count(behaviors, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) > 0;
}

Descriptor graph_of(const Library& library, const std::vector<Descriptor>& operations) {
  return library.descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operations)
      .finalize("building the graph");
}

std::vector<Engine> suggested_engines(const Library& library, const Descriptor& graph) {
  std::vector<Engine> engines;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& configuration : ranked(library, graph, mode)) add_if_new(engines, Engine(configuration));
  }
  return engines;
}

std::vector<Engine> all_engines(const Library& library, const Descriptor& graph) {
  std::vector<Engine> engines = suggested_engines(library, graph);
  const std::int64_t count = graph.integer(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT);
  for (std::int64_t index = 0; index < count; ++index) {
    if (const auto configuration = configured(library, graph, index)) add_if_new(engines, Engine(*configuration));
  }
  return engines;
}

Choice first_that_plans(const Library& library, const std::vector<Engine>& engines, const std::string& otherwise) {
  std::exception_ptr refusal = std::make_exception_ptr(plugin::Unsupported(otherwise));
  for (const Engine& engine : engines) {
    try {
      return {engine, library.descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine.configuration)
                          .finalize(("planning " + engine.name).c_str())};
    } catch (const plugin::Unsupported&) {
      refusal = std::current_exception();
    } catch (const BrokenInstallation&) {
      refusal = std::current_exception();  // One engine may need a newer driver than the next.
    }
  }
  std::rethrow_exception(refusal);
}

}  // namespace opdiff::cudnn
