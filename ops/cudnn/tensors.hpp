// Our operands as cuDNN's tensors, for the graph API and for the plain calls.
#pragma once

#include "ops/cudnn/library.hpp"

namespace opdiff::cudnn {

/// A descriptor for the plain calls, shared by the steps that use it.
template <class Struct>
std::shared_ptr<Struct> created(cudnnStatus_t (*create)(Struct**), cudnnStatus_t (*destroy)(Struct*)) {
  Struct* descriptor = nullptr;
  check(create(&descriptor), "creating a descriptor");
  return {descriptor, destroy};
}

/// Channels-last if `like` is, as in a framework, and otherwise contiguous.
Sizes strides_like(const Sizes& shape, const Operand& like);
Operand output_like(const Plan& plan, const std::string& name, const Sizes& shape, const Operand& like);

/// [channels] as [1, channels, 1...].
Operand per_channel(Operand vector, std::size_t rank);

/// Declines sizes that the plain calls cannot take: 0, or a product that does not fit an int.
std::vector<int> plain_sizes(const Sizes& shape);

// cuDNN's tensors have 4 axes or more, so these two give one of 3 a height of 1, and a smaller one axes in front.
// They decline what it has no way to describe.
std::shared_ptr<cudnnTensorStruct> plain_tensor(const Operand& operand);
Descriptor graph_tensor(const Operand& operand, cudnnDataType_t type, std::int64_t id);

}  // namespace opdiff::cudnn
