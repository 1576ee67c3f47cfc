// Tensors whose elements share a scale by blocks, as walks with even strides.
#pragma once

#include "ops/kernels/core/elements.hpp"

namespace opdiff::kernels::quantization {

/// Elements from an offset on. In 4 bits, an address could not stand for that.
struct Part {
  Elements elements;
  Index first = 0;

  OPDIFF_HD explicit operator bool() const { return elements.data != nullptr; }
  template <class Real>
  OPDIFF_HD Real load(Index offset) const {
    return elements.load<Real>(first + offset);
  }
};

/// Blocks of one size. Each axis of the tensor is two of `shape`: the block, and the place in it.
struct Piece {
  Sizes shape;
  Sizes first_block;
  Sizes first_element;
  Sizes block_size;

  Part elements_of(const Tensor& tensor) const { return {Elements(tensor), dot(first_element, tensor.strides)}; }
  Sizes element_strides(const Tensor& tensor) const;
  /// These two are for a tensor with an element for each block.
  Part blocks_of(const Tensor& tensor) const { return {Elements(tensor), dot(first_block, tensor.strides)}; }
  Sizes block_strides(const Tensor& tensor) const;
};

struct Blocks {
  /// By the case's `block_size`. Without one, each element is a block.
  Blocks(const Context& context, const Sizes& shape);

  Sizes grid;
  /// Along each axis the whole blocks and the short one lie apart.
  std::vector<Piece> pieces{{}};
};

}  // namespace opdiff::kernels::quantization
