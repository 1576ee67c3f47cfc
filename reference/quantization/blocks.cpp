#include "reference/quantization/blocks.hpp"

namespace opdiff::quantization {

Blocks Blocks::sized(const Dims& shape, const std::vector<std::int64_t>& block_size) {
  require(std::ssize(block_size) <= shape.rank(), "\"block_size\" has {} values, but the input has the shape {}",
          block_size.size(), shape);
  Blocks blocks{Dims::filled(shape.rank(), 1), shape};
  int axis = shape.rank() - static_cast<int>(block_size.size());
  for (const std::int64_t size : block_size) {
    require(size >= 0, "\"block_size\" has {}, but must not be negative", size);
    blocks.size[axis] = size == 0 || size > shape[axis] ? std::max<std::int64_t>(shape[axis], 1) : size;
    blocks.grid[axis] = size == 0 ? 1 : shape[axis] / size + (shape[axis] % size == 0 ? 0 : 1);
    ++axis;
  }
  return blocks;
}

Blocks Blocks::of_scale(const Problem& problem, const Dims& shape, const Tensor& scale) {
  if (!problem.has("block_size")) {
    require(broadcast_shape(shape, scale.shape()) == shape,
            "\"scale\" has the shape {}, which does not broadcast to {}", scale.shape(), shape);
    return sized(shape, {});
  }
  const Blocks blocks = sized(shape, problem.integers("block_size"));
  require(scale.shape() == blocks.grid, "\"scale\" has the shape {}, but must have {}, with one for each block",
          scale.shape(), blocks.grid);
  return blocks;
}

Dims draw_blocks(Draw& draw, const Dims& shape) {
  std::vector<std::int64_t> sizes(shape.rank() > 1 && draw.chance(0.3) ? 2 : 1);
  for (std::int64_t& size : sizes) size = draw.pick({0, 1, 3, 16, 16, 32, 32, 128});
  draw.attr("block_size", sizes);
  return Blocks::sized(shape, sizes).grid;
}

Dims draw_quantized_shape(Draw& draw) {
  const int leading = draw.pick({0, 1, 1, 1, 2});
  Dims shape = draw.sizes(leading, leading == 1 ? 20 : 5);
  shape.push_back(draw.size_or_zero(300));
  return shape;
}

}  // namespace opdiff::quantization
