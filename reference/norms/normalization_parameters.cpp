#include "reference/norms/normalization_parameters.hpp"

#include "reference/norms/normalization_screen.hpp"

namespace opdiff {
namespace {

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
    const Projection share = single ? Projection{grad(at), times_standardized(norm, group, grad, at)}
                                    : project(norm, group, at, piece, grad);
    // Each piece has the statistics of a group of its own, and their errors.
    (sum++)->add_independent(share.standardized, share.plain);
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
  problem.gradient(norm.weight,
                   weight_gradient(norm, grad).screened_by([=] { return screen_of_norm_weight(norm, grad); }));
  const auto of_bias = [=](const Dims& parameter) { return shared_gradient(norm, grad, parameter); };
  problem.gradient(norm.bias, by_element(element_count(sharing_extent(norm)), of_bias).screened_by([=] {
    return screen_of_norm_bias(norm, grad);
  }));
}

}  // namespace opdiff
