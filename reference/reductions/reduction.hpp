// What the reductions share: the axes that `dim` names, and the group of elements behind each result.
#pragma once

#include "reference/elementwise/elementwise.hpp"

namespace opdiff::reduction {

/// The elements that reduce to one result.
struct Group {
  Tensor input;
  Dims start;   ///< 0 on the reduced axes.
  Dims extent;  ///< 1 on the others.

  std::int64_t size() const { return element_count(extent); }

  /// Calls `visit(index)` for each, in row-major order.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const Dims& offset : Indices(extent)) visit(index_of(offset));
  }

  Dims index_of(Dims offset) const {
    for (int axis = 0; axis < offset.rank(); ++axis) offset[axis] += start[axis];
    return offset;
  }
};

/// The gradient of one element `x` of a group.
using ElementGradient = std::function<Num(const Num& x)>;

class Reduction {
 public:
  /// With no `dim`, or an empty list, every axis is reduced.
  explicit Reduction(const Problem& problem);

  const Dims& output_shape() const { return output_shape_; }
  std::int64_t group_size() const { return element_count(extent_); }
  Group group_of(const Dims& output_index) const;
  Dims output_index_of(const Dims& input_index) const;

  /// For the ops that have no value for no elements.
  void require_elements() const;
  void output(Problem& problem, const std::function<Num(const Group&)>& formula) const;
  /// `prepare` finds what a group's gradients share, given the upstream gradient of its result.
  void gradient(Problem& problem, const std::function<ElementGradient(const Group&, const Num& grad)>& prepare) const;

 private:
  bool reduces(int axis) const { return std::ranges::find(axes_, axis) != axes_.end(); }

  Tensor input_;
  bool keepdim_;
  std::vector<int> axes_;
  Dims extent_;
  Dims output_shape_;
};

/// `dim` and `keepdim`, with a `dim` that may be left out.
std::vector<AttrSpec> usual_attrs();

/// Draws the input, `keepdim`, and a `dim` of at most `most_axes` axes, which is left out with the chance `absent`.
void draw_reduction(Draw& draw, int most_axes, double absent);
inline void draw_usual(Draw& draw) { draw_reduction(draw, 3, 0.2); }

}  // namespace opdiff::reduction
