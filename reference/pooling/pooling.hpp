// The windows of a pooling op, fixed or adaptive. Every input is [batch, channels, 1 to 3 pooled axes].
#pragma once

#include "harness/definition/op.hpp"

namespace opdiff {

/// Indices along each axis: `count` of them, `step` apart, from `first`.
struct Lattice {
  Dims first;
  Dims count;
  Dims step;

  template <class Visit>
  void for_each(Visit visit) const {
    for (Dims index : Indices(count)) {
      for (int axis = 0; axis < index.rank(); ++axis) index[axis] = first[axis] + index[axis] * step[axis];
      visit(index);
    }
  }
};

/// Indices are those of whole tensors: along the batch and the channels, a window is one element wide.
class Pooling {
 public:
  /// From `kernel_size`, `stride`, `padding`, `ceil_mode` and, where the op has it, `dilation`.
  static Pooling fixed(const Problem& problem);
  /// From `output_size`.
  static Pooling adaptive(const Problem& problem);

  const Dims& output_shape() const { return output_; }
  /// The elements of the input under an output's window. With dilation there may be none.
  Lattice window(const Dims& output_index) const;
  /// That window's size with the padding that it covers, but without what ceil_mode lets it overhang.
  Dims padded_size(const Dims& output_index) const;
  /// The outputs whose windows reach over an element of the input. With dilation they may step over it.
  Lattice windows_over(const Dims& input_index) const;

  /// Upper estimates of the sizes of `window` and `windows_over`.
  double window_cost() const;
  double overlap_cost() const;

 private:
  explicit Pooling(const Problem& problem);
  std::int64_t reach(int axis) const { return (kernel_[axis] - 1) * dilation_[axis] + 1; }

  bool adaptive_ = false;
  Dims input_, output_, kernel_, stride_, padding_, dilation_;
};

/// Draws the input, `kernel_size`, `stride`, `padding` and `ceil_mode`; and `dilation` if `dilated`.
void draw_fixed_pooling(Draw& draw, bool dilated);
void draw_adaptive_pooling(Draw& draw);

}  // namespace opdiff
