// With g the upstream gradient and z the standardized input, a norm's grad_weight is the sum of g * z, and its
// grad_bias the sum of g, over the elements that share the parameter.
#include "reference/norms/normalization_gradients.hpp"

namespace opdiff {
namespace {

// The input's elements that share a parameter: a box of this extent, from `first_sharing` on.
Dims sharing_extent(const Normalization& norm) {
  const Dims& shape = norm.input.shape();
  return concat(shape.part(0, norm.parameters_from), Dims::filled(norm.parameters_to - norm.parameters_from, 1),
                shape.from(norm.parameters_to));
}

Dims first_sharing(const Normalization& norm, const Dims& parameter) {
  return concat(Dims::filled(norm.parameters_from, 0), parameter,
                Dims::filled(norm.input.rank() - norm.parameters_to, 0));
}

// The elements that share a parameter fall into `count` pieces of one extent, each in a group of its own.
struct Pieces {
  Dims count;
  Dims extent;
};

Pieces pieces_of(const Normalization& norm) {
  Pieces pieces{sharing_extent(norm), sharing_extent(norm)};
  for (int axis = 0; axis < norm.input.rank(); ++axis) {
    (norm.groups.extent[axis] == 1 ? pieces.extent : pieces.count)[axis] = 1;
  }
  return pieces;
}

// Kernels apply the scale first or last, and the two orders overflow at different points.
template <class Index>
NumberAt<Index> times_standardized(const Normalization& norm, const Standardizer& group, const Tensor& grad,
                                   const Index& at) {
  const auto g = unless_infinite(grad(at));
  const auto deviation = norm.deviation(at, group.mean);
  return either(g * unless_infinite(deviation * group.scale), unless_infinite(g * deviation * group.scale));
}

// Adds one piece's share to the sum of each parameter in a box. `corner` is the piece's first index for the first one.
void add_pieces(const Normalization& norm, const Tensor& grad, const Dims& corner, const Dims& box, const Dims& piece,
                std::vector<Sum>& sums) {
  const bool single = element_count(piece) == 1;
  std::optional<Dims> first;
  Standardizer group;
  auto sum = sums.begin();
  for_each_in_box(corner, box, [&](const Dims& at) {
    if (const Dims own = norm.groups.first(at); own != first) {
      first = own;
      group = saved_standardizer(norm, own);
    }
    (sum++)->add(single ? times_standardized(norm, group, grad, at)
                        : project(norm, group, at, piece, grad).standardized);
  });
}

// Where each element of a group has a parameter of its own, as in layer_norm, the lanes are parameters.
template <class Summarize, class Term>
Screen screen_of_rows(const Normalization& norm, bool exact_integers, Summarize summarize, Term term) {
  const Dims& shape = norm.input.shape();
  const std::int64_t length = norm.groups.size();
  if (length < kShortestVector || length > kMostSums || element_count(shape) == 0) return {};
  const auto estimate = [=, &shape](std::int64_t /*tile*/) {
    std::vector<SumVector> sums(Blocks{length, NumVector::kLanes}.count());
    for (std::int64_t first = 0; first < element_count(shape); first += length) {
      const auto summary = summarize(VectorStart{unravel(first, shape), &shape});
      auto sum = sums.begin();
      for_each_index_vector(shape, first, length,
                            [&](const IndexVector& indices) { (sum++)->add(term(indices, summary)); });
    }
    Estimates estimates({0, length});
    auto sum = sums.begin();
    for_each_index_vector(shape, 0, length, [&](const IndexVector& indices) {
      put(estimates, indices, exact_integers ? (sum++)->as_output() : (sum++)->total());
    });
    return estimates;
  };
  return {1, cost_of_lanes(2 * kGroupElementCost * element_count(shape), 1), true, estimate};
}

bool has_parameter_for_each(const Normalization& norm) {
  return norm.parameters_to == norm.input.rank() &&
         norm.groups.extent == concat(Dims::filled(norm.parameters_from, 1), norm.parameter_shape());
}

Screen weight_screen(const Normalization& norm, const Tensor& grad) {
  if (has_parameter_for_each(norm)) {
    return screen_of_rows(
        norm, false, [=](const VectorStart& first) { return saved_standardizer(norm, first); },
        [=](const IndexVector& at, const Standardizer& group) { return times_standardized(norm, group, grad, at); });
  }
  const Pieces pieces = pieces_of(norm);
  const Dims& shape = norm.input.shape();
  if (element_count(shape) == 0) return {};
  const auto of_parameter = [=, &shape](const Dims& parameter) {
    Sum sum;
    for_each_in_box(first_sharing(norm, parameter), pieces.count, [&](const Dims& corner) {
      const Standardizer group = saved_standardizer(norm, VectorStart{norm.groups.first(corner), &shape});
      sum.add(project(norm, group, VectorStart{corner, &shape}, pieces.extent, grad).standardized);
    });
    return sum.total();
  };
  return screen_of_elements(norm.parameter_shape(), element_count(pieces.count) * norm.groups.cost(),
                            Groups{shape, pieces.extent}.contiguous_length(), of_parameter);
}

Slicing bias_gradient(const Normalization& norm, const Tensor& grad) {
  const Groups sharing{norm.input.shape(), sharing_extent(norm)};
  Slicing slicing = by_element_with_vector_terms(
      norm.parameter_shape(), sharing.size(), sharing.contiguous_length(), [=](const auto& parameter) {
        Sum sum;
        sharing.for_each(visited_like(parameter, first_sharing(norm, parameter), grad),
                         [&](const auto& at) { sum.add(grad(at)); });
        return sum;
      });
  if (!has_parameter_for_each(norm)) return slicing;
  return std::move(slicing).screened_by([=] {
    return screen_of_rows(
        norm, true, [](const VectorStart&) { return 0; },
        [=](const IndexVector& at, int /*nothing*/) { return grad(at); });
  });
}

Slicing weight_gradient(const Normalization& norm, const Tensor& grad) {
  const Pieces pieces = pieces_of(norm);
  const Dims group_parameters = norm.groups.extent.part(norm.parameters_from, norm.parameters_to);
  const double cost_of_one = element_count(pieces.count) * (norm.groups.cost() + 1);
  const double cost_of_all = kGroupElementCost * element_count(norm.input.shape());
  // Parameters of one group share its statistics, so a slice takes them all, unless other groups make that costly.
  constexpr double kCheap = 1 << 26;
  SliceBox box(norm.parameter_shape(), kMostSums);
  const bool together = element_count(group_parameters) > 1 && cost_of_all <= std::max(cost_of_one, kCheap);
  if (together) box.cover_from(0);
  const Dims box_in_input = concat(Dims::filled(norm.parameters_from, 1), box.extent(),
                                   Dims::filled(norm.input.rank() - norm.parameters_to, 1));

  return by_slice(box.axes(), together ? cost_of_all + box.size() : cost_of_one, [=](const Dims& start, Slice& slice) {
    std::vector<Sum> sums(box.size());
    if (element_count(norm.input.shape()) > 0) {
      for_each_in_box(first_sharing(norm, start), pieces.count,
                      [&](const Dims& corner) { add_pieces(norm, grad, corner, box_in_input, pieces.extent, sums); });
    }
    auto sum = sums.begin();
    for_each_in_box(start, box.extent(), [&](const Dims& at) { slice.put(at, (sum++)->total()); });
  });
}

}  // namespace

void define_parameter_gradients(Problem& problem, const Normalization& norm) {
  const Tensor grad = problem.upstream();
  problem.gradient(norm.weight, weight_gradient(norm, grad).screened_by([=] { return weight_screen(norm, grad); }));
  problem.gradient(norm.bias, bias_gradient(norm, grad));
}

}  // namespace opdiff
