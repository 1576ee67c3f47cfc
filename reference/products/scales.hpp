// The scales of a quantized matrix [rows, depth], or of a stack of them: one for each block.
#pragma once

#include "reference/quantization/blocks.hpp"

namespace opdiff {

class Scales {
 public:
  /// The attr `block_size` gives the blocks. Without it, `scale` has no axes, or a size of 1 where it is shared.
  /// Throws Invalid unless it has the shape that follows.
  Scales(Problem& problem, const Tensor& codes, const Tensor& scale, const char* block_size);

  /// The element of the scales, or of anything with their shape, for the code at an index.
  double of(const Tensor& each_block, const Dims& index) const { return each_block.broadcast(blocks_.of(index)).value; }
  double at(const Dims& index) const { return of(scale_, index); }
  /// How many codes along the depth, from `k` on, share their scale.
  std::int64_t run_from(std::int64_t k) const { return blocks_.size[-1] - k % blocks_.size[-1]; }
  bool exist() const { return element_count(scale_.shape()) > 0; }

 private:
  Tensor scale_;
  quantization::Blocks blocks_;
};

/// Draws an input of codes. Floats get fills of several kinds, which the harness gives only to ordinary floats.
void draw_codes(Draw& draw, const std::string& name, const Dims& shape, DType dtype);

}  // namespace opdiff
