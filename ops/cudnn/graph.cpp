#include "ops/cudnn/graph.hpp"

#include <numeric>

#include "ops/cudnn/engines.hpp"

namespace opdiff::cudnn {
namespace {

constexpr const char* kNoEngine = "cuDNN has no engine for these shapes, strides and arguments";
constexpr const char* kNoStrictEngine = "each of cuDNN's engines takes a shortcut that the case does not allow";
constexpr const char* kMayLoseNan = "an input is not finite, and cuDNN does not promise that the engine keeps NaN";

/// The engine that a variant names, or else those that take no shortcut beyond what the case grants, best first.
struct Candidates {
  std::vector<Engine> engines;
  std::string if_none;
};

Candidates named_engine(const Library& library, const Descriptor& graph, std::string_view name) {
  std::vector<Engine> engines = all_engines(library, graph);
  std::erase_if(engines, [&](const Engine& engine) { return engine.name != name; });
  return {engines, "cuDNN does not offer the engine " + std::string(name) + " here"};
}

Candidates strict_engines(const Library& library, const Descriptor& graph, const common::Call& call) {
  std::vector<Engine> engines = suggested_engines(library, graph);
  const char* if_none = engines.empty() ? kNoEngine : kNoStrictEngine;
  std::erase_if(engines, [&](const Engine& engine) {
    return (allowances_for(engine.notes, data_type(call.dtype())) & ~call.raw().allowed) != 0;
  });
  // A result that repeats is one that a baseline can follow.
  std::stable_partition(engines.begin(), engines.end(),
                        [](const Engine& engine) { return !engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC); });
  return {engines, if_none};
}

void announce(const common::Call& call, const std::string& result, const Engine& engine, const char* remark = "") {
  call.declare(allowances_for(engine.notes, data_type(call.dtype())));
  call.algorithm(result + ":" + engine.name + (engine.has(CUDNN_NUMERICAL_NOTE_TENSOR_CORE) ? " on tensor cores" : "") +
                 remark);
}

std::uint64_t workspace_bytes(const Choice& choice) {
  return choice.execution.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE);
}

/// Few engines promise to keep NaN, and none that people run for speed, so one is used only where the values need it.
Choice for_the_values(const Library& library, const common::Call& call, const Operation& operation,
                      const std::optional<Choice>& ready, std::vector<Engine> candidates) {
  const Engine usual = ready ? ready->engine : candidates.front();
  const auto loses_nan = [](const Engine& engine) { return !engine.keeps_nan(); };
  if (ready && usual.keeps_nan()) return *ready;
  const bool needs_nan = std::ranges::any_of(candidates, loses_nan) && !operation.reads_finite();
  if (ready && !needs_nan) return *ready;
  if (needs_nan) std::erase_if(candidates, loses_nan);
  Choice choice = first_that_plans(library, candidates, kMayLoseNan);
  if (choice.engine.name != usual.name) {
    announce(call, operation.result, choice.engine, needs_nan ? " instead (to keep NaN)" : " instead");
  }
  return choice;
}

Descriptor variant_pack(const std::vector<Operand>& operands, void* workspace) {
  Sizes ids(operands.size());
  std::iota(ids.begin(), ids.end(), 1);
  std::vector<void*> addresses(operands.size());
  std::ranges::transform(operands, addresses.begin(), [](const Operand& operand) { return operand.address(); });
  return Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
      .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, std::ssize(addresses), addresses.data())
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace)
      .finalize("binding the tensors");
}

}  // namespace

void add_operation(Plan& plan, const Library& library, const Operation& operation) {
  const common::Call& call = plan.call();
  const Descriptor graph = graph_of(library, operation.descriptors);
  const std::string prefix = operation.result + ":";
  if (library.every_engine() && call.variant().empty()) {
    const std::vector<Engine> engines = all_engines(library, graph);
    if (engines.empty() && operation.explain_no_engine) operation.explain_no_engine();
    plugin::supported_if(!engines.empty(), kNoEngine);
    for (const Engine& engine : engines) call.offer_variant(prefix + engine.name);
    return;
  }

  const Candidates candidates = call.variant().starts_with(prefix)
                                    ? named_engine(library, graph, call.variant().substr(prefix.size()))
                                    : strict_engines(library, graph, call);
  if (candidates.engines.empty() && operation.explain_no_engine) operation.explain_no_engine();
  // An engine that compiles a kernel is planned only once the case is sure to run.
  std::optional<Choice> ready;
  if (candidates.engines.empty() || !candidates.engines.front().is_compiled) {
    ready = first_that_plans(library, candidates.engines, candidates.if_none);
    call.estimate_workspace(workspace_bytes(*ready));
  }
  announce(call, operation.result, ready ? ready->engine : candidates.engines.front());
  plan.add([&library, call, operation, ready, engines = candidates.engines] {
    const Choice choice = for_the_values(library, call, operation, ready, engines);
    const std::uint64_t bytes = workspace_bytes(choice);
    void* workspace = bytes == 0 ? nullptr : call.workspace("workspace for " + operation.result, bytes);
    return
        [handle = library.handle(), execution = choice.execution, pack = variant_pack(operation.operands, workspace)] {
          check(cudnnBackendExecute(handle, execution.raw(), pack.raw()), "cudnnBackendExecute");
        };
  });
}

}  // namespace opdiff::cudnn
