// The op `graph`, whose attr lists nodes that are checked whole. python/opdiff/graphs is its definition.
#pragma once

#include "harness/cases/case.hpp"
#include "harness/user_ops/load.hpp"
#include "harness/worker/ops_protocol.hpp"

namespace opdiff {

inline constexpr const char* kGraphOp = "graph";
inline constexpr const char* kGraphNodes = "nodes";

/// Its worker starts with the first case that needs it.
void register_graph_op(std::optional<double> timeout, Cases cases);
/// Not so for a user's op of the same name.
bool is_graph(const Op& op);
/// All but `graph`, which few backends have, and which has no inputs of its own to list.
std::vector<const Op*> single_ops();

/// One for each node, such as "Conv".
std::vector<std::string> operators_of(const Attr& nodes);

struct GraphEdit {
  /// "cut" takes the nodes out, "bypass" joins the first one's neighbours, and "hide" drops it from the outputs.
  std::string kind;
  std::int64_t first = 0;
  std::int64_t end = 0;
};

struct EditedGraph {
  Attr nodes;
  std::vector<Array> inputs;  ///< Only the new ones have values, which are those that the reference computed.
};

/// Nothing if that leaves no graph.
std::optional<EditedGraph> edited_graph(const Case& test, const GraphEdit& edit);

}  // namespace opdiff
