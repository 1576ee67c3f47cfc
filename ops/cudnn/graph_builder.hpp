// Builds a graph of several operations, which cuDNN runs as one fused kernel or a few.
#pragma once

#include "ops/cudnn/graph.hpp"

namespace opdiff::cudnn {

/// A tensor of a graph.
struct Value {
  Descriptor descriptor;
  Sizes shape;
  Sizes strides;
};

/// cuDNN reads a layout off the strides, so each axis of size 1 gets one that steps over the axes after it. Declines a
/// tensor that is empty or broadcast.
Operand tidied(Operand operand);
/// With its last two axes swapped.
Operand flipped(Operand matrices);

/// The sizes of a batch of products that count, for each entry, where those are less than the tensors'.
struct ProductSizes {
  std::optional<Value> m, n, k;
};

class GraphBuilder {
 public:
  /// Tensors in memory, with their axes as they are. Each must be added once.
  Value read(const Operand& operand);
  Value write(const Operand& operand) { return tensor(operand, false); }
  /// The same for an input whose values have no bearing on the choice of an engine.
  Value read_any_values(const Operand& operand) { return tensor(operand, false); }
  /// A mask, in which minus infinity is an ordinary value.
  Value read_mask(const Operand& operand);
  /// Passed by value.
  Value scalar(float value, std::size_t rank);
  Value scalar(std::int32_t value, std::size_t rank);
  /// What cuDNN calls a virtual tensor: one that need never reach memory. It is contiguous unless it has strides.
  Value transient(const Sizes& shape, cudnnDataType_t type = CUDNN_DATA_FLOAT, const Sizes& strides = {});

  // Each of these adds an operation, and gives back `result`.

  /// Of one to three operands.
  Value pointwise(cudnnPointwiseMode_t mode, const std::vector<Value>& operands, const Value& result,
                  cudnnDataType_t computed_in = CUDNN_DATA_FLOAT);
  /// The same, computed in `type` and into a transient tensor of that type, with the first operand's shape.
  Value pointwise(cudnnPointwiseMode_t mode, const std::vector<Value>& operands,
                  cudnnDataType_t type = CUDNN_DATA_FLOAT);
  /// Each element's index along an axis of `like`.
  Value indices(const Value& like, std::int64_t axis, cudnnDataType_t type, cudnnDataType_t computed_in);
  /// Over the axes on which `result` has size 1.
  Value reduce(cudnnReduceTensorOp_t how, const Value& x, const Value& result);
  Value product(const Value& a, const Value& b, const Value& result, const ProductSizes& sizes = {});
  /// A transient view with the last two axes swapped.
  Value transpose(const Value& x, cudnnDataType_t type);
  /// Any other, finalized.
  void add(const Descriptor& operation) { operations_.push_back(operation); }

  const std::vector<Descriptor>& operations() const { return operations_; }
  /// `result` names the graph among the variants.
  void add_to(Plan& plan, const Library& library, const std::string& result) const;

 private:
  struct Input {
    Operand operand;
    bool is_mask;
  };

  Value tensor(const Operand& operand, bool by_value);
  Value pointwise(const Descriptor& function, const std::vector<Value>& operands, const Value& result);

  std::vector<Descriptor> operations_;
  std::vector<Operand> operands_;
  std::vector<Input> inputs_;
  std::int64_t last_transient_id_ = 1000;  // Past any operand's.
};

}  // namespace opdiff::cudnn
