#include "reference/products/scales.hpp"

namespace opdiff {

Scales::Scales(Problem& problem, const Tensor& codes, const Tensor& scale, const char* block_size) : scale_(scale) {
  std::vector<std::int64_t> sizes(codes.rank(), 0);
  if (problem.has(block_size)) {
    sizes = problem.integers(block_size);
  } else if (scale.rank() == codes.rank()) {
    for (int axis = 0; axis < codes.rank(); ++axis) sizes[axis] = scale.size(axis) == 1 ? 0 : 1;
  }
  blocks_ = quantization::Blocks::sized(codes.shape(), sizes);
  if (problem.has(block_size)) {
    require(scale.shape() == blocks_.grid, "\"{}\" has the shape {}, but must have {}, with one for each block",
            scale.name(), scale.shape(), blocks_.grid);
  } else {
    require(scale.rank() == 0 || scale.shape() == blocks_.grid,
            "\"{}\" has the shape {}. Without \"{}\" it needs no axes, or the sizes {} with 1 where it is shared",
            scale.name(), scale.shape(), block_size, codes.shape());
  }
  // Neighbours differ enough that a wrong one shows, and the matrix that they stand for has values of about 1.
  const double typical_code = is_narrow_float(codes.dtype()) ? 1 : std::ldexp(1, bit_width(codes.dtype()) - 2);
  problem.default_fill(scale, Fill::uniform(0.25 / typical_code, 2 / typical_code));
}

void draw_codes(Draw& draw, const std::string& name, const Dims& shape, DType dtype) {
  if (!is_narrow_float(dtype) || draw.chance(0.5)) return draw.input(name, shape, {}, dtype);
  const double largest = std::min(format_of(dtype).largest, 448.0);
  const Fill fill = draw.pick({Fill::normal(0, largest / 3), Fill::uniform(0, largest), Fill::integers(-4, 4),
                               Fill::normal(0, format_of(dtype).smallest), Fill::constant(1.5)});
  draw.input(name, shape, fill, dtype);
}

}  // namespace opdiff
