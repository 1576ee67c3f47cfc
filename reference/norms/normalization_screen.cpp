#include "reference/norms/normalization_screen.hpp"

#include "reference/norms/normalization_parameters.hpp"

namespace opdiff {
namespace {

// Where each element of a group has a parameter of its own, as in layer_norm, the lanes are parameters.
template <class Summarize, class AddTerm>
Screen screen_of_rows(const Normalization& norm, bool exact_integers, Summarize summarize, AddTerm add_term) {
  const Dims& shape = norm.input.shape();
  const std::int64_t length = norm.groups.size();
  if (length < kShortestVector || length > kMostSums || element_count(shape) == 0) return {};
  const auto estimate = [=, &shape](std::int64_t /*tile*/) {
    std::vector<SumVector> sums(Blocks{length, NumVector::kLanes}.count());
    for (std::int64_t first = 0; first < element_count(shape); first += length) {
      const auto summary = summarize(VectorStart{unravel(first, shape), &shape});
      auto sum = sums.begin();
      for_each_index_vector(shape, first, length,
                            [&](const IndexVector& indices) { add_term(*sum++, indices, summary); });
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

}  // namespace

NumVector allowing_for(const NumVector& shift, const NumVector& scaled) {
  return scaled.widened_as(staged(without_bound(shift)));
}

Screen screen_of_norm_weight(const Normalization& norm, const Tensor& grad) {
  if (has_parameter_for_each(norm)) {
    return screen_of_rows(
        norm, false, [=](const VectorStart& first) { return saved_standardizer(norm, first); },
        [=](SumVector& sum, const IndexVector& at, const Standardizer& group) {
          sum.add_independent(times_standardized(norm, group, grad, at), grad(at));
        });
  }
  const Pieces pieces = pieces_of(norm);
  const Dims& shape = norm.input.shape();
  if (element_count(shape) == 0) return {};
  const auto of_parameter = [=, &shape](const Dims& parameter) {
    Sum sum;
    for_each_in_box(first_sharing(norm, parameter), pieces.count, [&](const Dims& corner) {
      const Standardizer group = saved_standardizer(norm, VectorStart{norm.groups.first(corner), &shape});
      const Projection piece = project(norm, group, VectorStart{corner, &shape}, pieces.extent, grad);
      sum.add_independent(piece.standardized, piece.plain);
    });
    return sum.total();
  };
  return screen_of_elements(norm.parameter_shape(), element_count(pieces.count) * norm.groups.cost(),
                            Groups{shape, pieces.extent}.contiguous_length(), of_parameter);
}

Screen screen_of_norm_bias(const Normalization& norm, const Tensor& grad) {
  if (has_parameter_for_each(norm)) {
    return screen_of_rows(
        norm, true, [](const VectorStart&) { return 0; },
        [=](SumVector& sum, const IndexVector& at, int /*nothing*/) { sum.add(grad(at)); });
  }
  const Groups sharing{norm.input.shape(), sharing_extent(norm)};
  return screen_of_elements(norm.parameter_shape(), sharing.size(), sharing.contiguous_length(),
                            [=](const VectorStart& at) { return shared_gradient(norm, grad, at).as_output(); });
}

}  // namespace opdiff
