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

/// common::contiguous or common::channels_last.
using Layout = Sizes (*)(const Sizes&);

/// The layout that a framework would call this tensor's. Where its elements fit both or neither, the order of its
/// strides decides, those on axes of size 1 included.
Layout layout_of(const Operand& operand);

/// With that layout's very strides, if they address the same elements. Otherwise unchanged.
Operand seen_as(Operand operand, Layout layout);

bool has_gaps(const Operand& operand);

inline Sizes strides_like(const Sizes& shape, const Operand& like) { return layout_of(like)(shape); }
Operand output_like(const Plan& plan, const std::string& name, const Sizes& shape, const Operand& like);

/// [channels] as [1, channels, 1...].
Operand per_channel(Operand vector, std::size_t rank);

/// LRN and the spatial transformer accept a descriptor with a larger batch, and fail only when they run.
inline void check_batch(std::int64_t batch) {
  plugin::supported_if(batch <= 65535, "cuDNN's LRN and spatial transformer take a batch of at most 65,535");
}

/// Declines sizes that the plain calls cannot take: 0, or a product that does not fit an int.
std::vector<int> plain_sizes(const Sizes& shape);

/// The view that cuDNN is told of. Its tensors have 4 axes or more, so one of 3 gets a height of 1, and a smaller one
/// axes in front. It tells layouts apart, and so picks engines, by the strides on axes of size 1 too: as in PyTorch,
/// each steps over the axes that vary faster in the tensor's layout. Declines what cuDNN has no way to describe.
Operand describable(const Operand& operand);

std::shared_ptr<cudnnTensorStruct> plain_tensor(const Operand& operand);
Descriptor graph_tensor(const Operand& operand, std::int64_t id);

}  // namespace opdiff::cudnn
