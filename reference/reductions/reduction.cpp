#include "reference/reductions/reduction.hpp"

#include <numeric>

namespace opdiff::reduction {
namespace {

std::vector<int> named_axes(const Problem& problem, int rank) {
  std::vector<int> axes;
  if (!problem.has("dim") || problem.integers("dim").empty()) {
    axes.resize(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }
  const int limit = std::max(rank, 1);  // As in PyTorch, a scalar has the axes 0 and -1.
  for (const std::int64_t dim : problem.integers("dim")) {
    require(-limit <= dim && dim < limit, "\"dim\" names the axis {}, but must be from {} to {}", dim, -limit,
            limit - 1);
    const auto axis = static_cast<int>(dim < 0 ? dim + limit : dim);
    require(std::ranges::find(axes, axis) == axes.end(), "\"dim\" names the axis {} twice", axis);
    axes.push_back(axis);
  }
  if (rank == 0) axes.clear();
  return axes;
}

}  // namespace

Reduction::Reduction(const Problem& problem)
    : input_(problem.input("input")), keepdim_(problem.flag("keepdim")), axes_(named_axes(problem, input_.rank())) {
  for (int axis = 0; axis < input_.rank(); ++axis) {
    extent_.push_back(reduces(axis) ? input_.size(axis) : 1);
    if (keepdim_ || !reduces(axis)) output_shape_.push_back(reduces(axis) ? 1 : input_.size(axis));
  }
}

Group Reduction::group_of(const Dims& output_index) const {
  if (keepdim_) return {input_, output_index, extent_};
  Dims start;
  const std::int64_t* next = output_index.begin();
  for (int axis = 0; axis < input_.rank(); ++axis) start.push_back(reduces(axis) ? 0 : *next++);
  return {input_, start, extent_};
}

Dims Reduction::output_index_of(const Dims& input_index) const {
  Dims index;
  for (int axis = 0; axis < input_.rank(); ++axis) {
    if (keepdim_ || !reduces(axis)) index.push_back(reduces(axis) ? 0 : input_index[axis]);
  }
  return index;
}

void Reduction::require_elements() const {
  require(group_size() > 0, "a reduced axis of {} has size 0, and no elements have no maximum", input_.shape());
}

void Reduction::output(Problem& problem, const std::function<Num(const Group&)>& formula) const {
  problem.output(output_shape_,
                 by_element(group_size(), [*this, formula](const Dims& at) { return formula(group_of(at)); }));
}

void Reduction::gradient(Problem& problem,
                         const std::function<ElementGradient(const Group&, const Num& grad)>& prepare) const {
  const bool whole_groups = group_size() <= kLargestSlice;
  const auto compute = [*this, prepare, whole_groups, grad = problem.upstream()](const Dims& start, Slice& slice) {
    const Dims result = output_index_of(start);
    const Group group = group_of(result);
    const ElementGradient gradient = prepare(group, grad(result));
    const auto put = [&](const Dims& at) { slice.put(at, gradient(input_(at))); };
    whole_groups ? group.for_each(put) : put(start);
  };
  problem.gradient(input_, by_slice(whole_groups ? axes_ : std::vector<int>(), 2.0 * group_size(), compute));
}

std::vector<AttrSpec> usual_attrs() { return {attr::integers("dim").optional(), attr::flag("keepdim").or_else(false)}; }

void draw_reduction(Draw& draw, int most_axes, double absent) {
  const Dims shape = elementwise::draw_shape(draw);
  draw.input("input", shape);
  if (draw.chance(0.4)) draw.attr("keepdim", true);
  if (draw.chance(absent)) return;
  const int rank = std::max(shape.rank(), 1);
  std::vector<std::int64_t> unused(rank);
  std::iota(unused.begin(), unused.end(), 0);
  Dims axes;
  for (std::int64_t left = draw.between(1, std::min(most_axes, rank)); left > 0; --left) {
    const auto picked = unused.begin() + draw.between(0, std::ssize(unused) - 1);
    axes.push_back(draw.chance(0.3) ? *picked - rank : *picked);
    unused.erase(picked);
  }
  draw.attr("dim", axes.rank() == 1 ? Attr(axes[0]) : Attr(axes));
}

}  // namespace opdiff::reduction
