#include "ops/cudnn/graph.hpp"

#include <numeric>

#include "ops/cudnn/engines.hpp"

namespace opdiff::cudnn {
namespace {

constexpr const char* kNoEngine = "cuDNN has no engine for these shapes, strides and arguments";

struct Choice {
  Engine engine;
  Descriptor execution;
};

Choice choose(const Library& library, const Engine& engine) {
  return {engine, library.descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                      .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, engine.configuration)
                      .finalize(("planning " + engine.name).c_str())};
}

Choice named_engine(const Library& library, const Descriptor& graph, std::string_view name) {
  for (const Engine& engine : all_engines(library, graph)) {
    if (engine.name == name) return choose(library, engine);
  }
  throw plugin::Unsupported("cuDNN does not offer the engine " + std::string(name) + " here");
}

/// The best engine that takes no shortcut beyond those that the case grants.
Choice strict_engine(const Library& library, const Descriptor& graph, const common::Call& call) {
  std::vector<Engine> engines = suggested_engines(library, graph);
  std::string reason =
      engines.empty() ? kNoEngine : "each of cuDNN's engines takes a shortcut that the case does not allow";
  // A result that repeats is one that a baseline can follow.
  std::stable_partition(engines.begin(), engines.end(),
                        [](const Engine& engine) { return !engine.has(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC); });
  for (const Engine& engine : engines) {
    if ((allowances_for(engine.notes, data_type(call.dtype())) & ~call.raw().allowed) != 0) continue;
    try {
      return choose(library, engine);
    } catch (const plugin::Unsupported& refusal) {
      reason = refusal.what();
    }
  }
  throw plugin::Unsupported(reason);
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
  const Descriptor graph = library.descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                               .set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation.descriptor)
                               .finalize("building the graph");
  const std::string prefix = operation.result + ":";
  if (library.every_engine() && call.variant().empty()) {
    const std::vector<Engine> engines = all_engines(library, graph);
    plugin::supported_if(!engines.empty(), kNoEngine);
    for (const Engine& engine : engines) call.offer_variant(prefix + engine.name);
    return;
  }

  const Choice choice = call.variant().starts_with(prefix)
                            ? named_engine(library, graph, call.variant().substr(prefix.size()))
                            : strict_engine(library, graph, call);
  call.declare(allowances_for(choice.engine.notes, data_type(call.dtype())));
  call.algorithm(prefix + choice.engine.name);
  const Operand workspace = plan.workspace("workspace for " + operation.result,
                                           choice.execution.integer(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE));
  plan.add([handle = library.handle(), execution = choice.execution, operands = operation.operands, workspace] {
    return [handle, execution, pack = variant_pack(operands, workspace.address())] {
      check(cudnnBackendExecute(handle, execution.raw(), pack.raw()), "cudnnBackendExecute");
    };
  });
}

}  // namespace opdiff::cudnn
