#include "ops/kernels/quantization/blocks.hpp"

namespace opdiff::kernels::quantization {
namespace {

Piece extended(Piece piece, Index size, Index first, Index count, Index length) {
  piece.shape = join(piece.shape, {count, length});
  piece.first_block.push_back(first);
  piece.first_element.push_back(first * size);
  piece.block_size.push_back(size);
  return piece;
}

}  // namespace

Sizes Piece::element_strides(const Tensor& tensor) const {
  Sizes strides;
  for (Index axis = 0; axis < tensor.rank(); ++axis) {
    strides = join(strides, {tensor.strides[axis] * block_size[axis], tensor.strides[axis]});
  }
  return strides;
}

Sizes Piece::block_strides(const Tensor& tensor) const {
  Sizes strides;
  for (std::size_t axis = 0; axis < block_size.size(); ++axis) strides = join(strides, {tensor.strides[axis], 0});
  return strides;
}

Blocks::Blocks(const Context& context, const Sizes& shape) {
  const Sizes given = context.has_attr("block_size") ? context.integers("block_size") : Sizes();
  require(given.size() <= shape.size(), "block_size has more values than the input has axes");
  const Sizes sizes = join(Sizes(shape.size() - given.size(), 1), given);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    require(sizes[axis] >= 0, "block_size must not be negative");
    const Index size = sizes[axis] == 0 ? shape[axis] : sizes[axis];
    const Index whole = sizes[axis] == 0 ? 1 : shape[axis] / size;
    const Index rest = shape[axis] - whole * size;
    grid.push_back(whole + (rest > 0 ? 1 : 0));
    std::vector<Piece> longer;
    for (const Piece& piece : pieces) {
      if (whole > 0) longer.push_back(extended(piece, size, 0, whole, size));
      if (rest > 0) longer.push_back(extended(piece, lesser(size, shape[axis]), whole, 1, rest));
    }
    pieces = std::move(longer);
  }
}

}  // namespace opdiff::kernels::quantization
