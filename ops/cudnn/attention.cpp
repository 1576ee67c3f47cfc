// scaled_dot_product_attention through the graph API. cuDNN knows attention by the pattern of its operations, so these
// graphs keep to the steps, the order and the types that its documentation and its frontend library have.
#include <cmath>

#include "ops/arguments/shapes.hpp"
#include "ops/cudnn/attention_arguments.hpp"
#include "ops/cudnn/copy.hpp"

namespace opdiff::cudnn {
namespace {

constexpr cudnnDataType_t kPosition = CUDNN_DATA_INT32;
constexpr cudnnDataType_t kTruth = CUDNN_DATA_BOOLEAN;

/// What the graphs of both passes start with.
class ScoreGraph : public GraphBuilder {
 public:
  explicit ScoreGraph(const Attention& op)
      : query(read(op.query)), keys_across(read(flipped(op.key))), scale(scalar(op.scale, 4)), op_(op) {}

  Value scores(const ProductSizes& sizes = {}) {
    const Value products = product(query, keys_across, transient(op_.scores_shape()), sizes);
    const Value scaled = pointwise(CUDNN_POINTWISE_MUL, {products, scale});
    return op_.mask ? pointwise(CUDNN_POINTWISE_ADD, {scaled, read_mask(*op_.mask)}) : scaled;
  }

  Value where(const Value& seen, const Value& x) {
    return pointwise(CUDNN_POINTWISE_BINARY_SELECT, {x, scalar(-INFINITY, 4), seen});
  }

  Value within_window(Value x) {
    if (op_.after) x = where(up_to_the_right_edge(x, *op_.after), x);
    if (op_.before) x = where(past_the_left_edge(x, *op_.before), x);
    return x;
  }

  Value query, keys_across, scale;

 private:
  Value moved(cudnnPointwiseMode_t mode, const Value& position, std::int64_t by) {
    return pointwise(mode, {position, scalar(static_cast<std::int32_t>(by), 4)}, kPosition);
  }

  Value up_to_the_right_edge(const Value& x, std::int32_t after) {
    Value edge = indices(x, 2, kPosition, CUDNN_DATA_FLOAT);
    const Value key = indices(x, 3, kPosition, CUDNN_DATA_FLOAT);
    if (op_.from_the_end)
      edge = moved(CUDNN_POINTWISE_SUB, moved(CUDNN_POINTWISE_ADD, edge, op_.keys()), op_.queries());
    if (after > 0) edge = moved(CUDNN_POINTWISE_ADD, edge, after);
    return pointwise(CUDNN_POINTWISE_CMP_GE, {edge, key}, kTruth);
  }

  Value past_the_left_edge(const Value& x, std::int32_t before) {
    const Value row = indices(x, 2, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT);
    const Value key = indices(x, 3, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT);
    const std::int64_t reach = before + 1 - (op_.from_the_end ? op_.keys() - op_.queries() : 0);
    const Value last_row = pointwise(CUDNN_POINTWISE_ADD, {key, scalar(static_cast<float>(reach), 4)});
    return pointwise(CUDNN_POINTWISE_CMP_GT, {last_row, row}, kTruth);
  }

  const Attention& op_;
};

void add_attention(Plan& plan, const Library& library, const Attention& op, const Operand& output,
                   const std::optional<Operand>& lse) {
  ScoreGraph graph(op);
  const Sizes rows = op.rows_shape();
  const Value scores = graph.within_window(graph.scores());
  const Value top = graph.reduce(CUDNN_REDUCE_TENSOR_MAX, scores, graph.transient(rows));
  const Value weights = graph.pointwise(CUDNN_POINTWISE_EXP, {graph.pointwise(CUDNN_POINTWISE_SUB, {scores, top})});
  const Value total = graph.reduce(CUDNN_REDUCE_TENSOR_ADD, weights, graph.transient(rows));
  const Value logarithm = graph.pointwise(CUDNN_POINTWISE_LOG, {total});
  graph.pointwise(CUDNN_POINTWISE_ADD, {top, logarithm}, lse ? graph.write(*lse) : graph.transient(rows));
  const Value probabilities =
      graph.pointwise(CUDNN_POINTWISE_DIV, {weights, total}, graph.transient(scores.shape, data_type(output.dtype)));
  const Value values = graph.read(op.value);
  graph.product(probabilities, values, graph.write(output));
  graph.add_to(plan, library, "output");
}

class AttentionGradients {
 public:
  AttentionGradients(Plan& plan, const Attention& op)
      : plan_(plan), op_(op), graph_(op), type_(data_type(op.query.dtype)) {
    plugin::supported_if(op.queries() > 1 || op.keys() > 1, "cuDNN has no gradient of one query with one key");
    plugin::supported_if(std::max(op.query.shape[3], op.value.shape[3]) <= 256,
                         "cuDNN has no gradient of attention with heads of over 256");
    // Where the last tile of queries is not full, the frontend library adds a padding mask that covers nothing.
    if (op.queries() % 128 == 0) return;
    plugin::supported_if(!op.from_the_end, "from the bottom right, gradients are tested for multiples of 128 queries");
    const auto for_each_entry = [&](const char* purpose, std::int64_t length) {
      return graph_.read_any_values(constant_tensor(plan, purpose, {op.query.shape[0], 1, 1, 1}, plugin::kI32, length));
    };
    queries_ = for_each_entry("query lengths", op.queries());
    keys_ = for_each_entry("key lengths", op.keys());
  }

  void add(const Library& library, const Operand& output, const Operand& lse) {
    const Value upstream = graph_.read(as_heads(plan_.input("grad_output")));
    const Value row_sums = sums_of_products(upstream, graph_.read_any_values(output));
    const Value scores = within_lengths(graph_.scores({.m = queries_, .n = keys_}));
    const Value shifted = graph_.pointwise(CUDNN_POINTWISE_SUB, {scores, graph_.read_any_values(lse)});
    const Value probabilities = graph_.pointwise(CUDNN_POINTWISE_EXP, {graph_.within_window(shifted)});
    add_over_queries(probabilities, upstream, op_.value);

    const Value values_across = graph_.read(flipped(op_.value));
    const Value of_probabilities =
        graph_.product(upstream, values_across, graph_.transient(scores.shape), {.m = queries_, .n = keys_});
    const Value centered = graph_.pointwise(CUDNN_POINTWISE_SUB, {of_probabilities, row_sums});
    const Value of_scores = graph_.pointwise(CUDNN_POINTWISE_MUL, {centered, probabilities});
    const Value of_products = graph_.pointwise(CUDNN_POINTWISE_MUL, {of_scores, graph_.scale});
    add_over_queries(of_products, graph_.query, op_.key);

    const Value keys = graph_.transpose(graph_.keys_across, CUDNN_DATA_FLOAT);
    const Value sums = graph_.write(plan_.temporary("sums for grad_query", op_.query.shape, plugin::kF32));
    graph_.product(of_products, keys, sums, {.m = queries_, .k = keys_});
    graph_.pointwise(CUDNN_POINTWISE_IDENTITY, {sums}, gradient_of(op_.query));
    graph_.add_to(plan_, library, "gradients");
  }

 private:
  Value gradient_of(const Operand& input) { return graph_.write(plan_.gradient(input.name).reshaped(input.shape)); }

  // The factor of 1 stands where the pattern has dropout's.
  Value sums_of_products(const Value& upstream, const Value& output) {
    const Value products = graph_.pointwise(CUDNN_POINTWISE_MUL, {upstream, output});
    const Value sums = graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, products, graph_.transient(op_.rows_shape()));
    const Value one = graph_.scalar(1.0F, 4);
    return graph_.pointwise(CUDNN_POINTWISE_MUL, {sums, one},
                            graph_.write(plan_.temporary("row sums", op_.rows_shape(), plugin::kF32)));
  }

  Value within_lengths(const Value& scores) {
    if (!queries_ || !keys_) return scores;
    const Value row = graph_.indices(scores, 2, kPosition, kPosition);
    const Value key = graph_.indices(scores, 3, kPosition, kPosition);
    const Value is_query = graph_.pointwise(CUDNN_POINTWISE_CMP_LT, {row, *queries_}, kTruth);
    const Value is_key = graph_.pointwise(CUDNN_POINTWISE_CMP_LT, {key, *keys_}, kTruth);
    return graph_.where(graph_.pointwise(CUDNN_POINTWISE_LOGICAL_AND, {is_query, is_key}, kTruth), scores);
  }

  /// The gradient of the keys or the values. Where heads share those, each has its own in 16 bits first.
  void add_over_queries(const Value& weights, const Value& rows, const Operand& input) {
    const Value across = graph_.transpose(weights, type_);
    const Value gradient = gradient_of(input);
    const Sizes by_head{rows.shape[0], rows.shape[1], op_.keys(), rows.shape[3]};
    const bool is_shared = by_head != input.shape;
    const Value products = graph_.product(across, rows, is_shared ? graph_.transient(by_head, type_) : gradient,
                                          {.m = keys_, .k = queries_});
    if (!is_shared) return;
    graph_.reduce(CUDNN_REDUCE_TENSOR_ADD, products, gradient);
    plan_.call().declare(OPDIFF_ALLOW_HALF_INTERMEDIATES);
  }

  Plan& plan_;
  const Attention& op_;
  ScoreGraph graph_;
  cudnnDataType_t type_;
  std::optional<Value> queries_, keys_;  // Their numbers, where the kernels must be told.
};

void plan_attention(Plan& plan, const Library& library) {
  const Attention op(plan);
  const common::Call& call = plan.call();
  call.declare(OPDIFF_ALLOW_HALF_OPERANDS);
  const Operand output = as_heads(plan.output("output", op.output_shape));
  std::optional<Operand> lse;
  if (arguments::is_set(call, "return_lse")) {
    const Sizes shape = arguments::sizes_between(op.output_shape, 0, -1);
    lse = plan.output("lse", shape, common::contiguous(shape), plugin::kF32).reshaped(op.rows_shape());
  } else if (call.backward()) {
    lse = plan.temporary("log-sum-exp", op.rows_shape(), plugin::kF32);
  }
  add_attention(plan, library, op, output, lse);
  if (plan.begin_backward() && lse) AttentionGradients(plan, op).add(library, output, *lse);
}

const Offer attention("scaled_dot_product_attention", plan_attention);

}  // namespace
}  // namespace opdiff::cudnn
