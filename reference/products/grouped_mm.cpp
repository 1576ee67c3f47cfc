// grouped_mm: output[i, n] = sum over k of input[i, k] * weight[group of i, n, k], and 0 in a row that has no group.
#include "reference/products/row_groups.hpp"

namespace opdiff {
namespace {

void define_grouped_mm(Problem& problem) {
  const RowGroups groups(problem);
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const std::int64_t rows = input.size(0);
  const std::int64_t depth = input.size(1);
  const std::int64_t features = weight.size(1);
  const double products = static_cast<double>(groups.first_row(weight.size(0))) * features * depth;

  const auto output = [=](const Dims& at) {
    Sum sum;
    const std::optional<std::int64_t> group = groups.group_of(at[0]);
    for (std::int64_t k = 0; group && k < depth; ++k) sum.add_product(input(at[0], k), weight(*group, at[1], k));
    return sum;
  };
  problem.output({rows, features}, by_element(depth + 1.0, output).with_products(products));

  const Tensor grad = problem.upstream();
  const auto of_input = [=](const Dims& at) {
    Sum sum;
    const std::optional<std::int64_t> group = groups.group_of(at[0]);
    for (std::int64_t n = 0; group && n < features; ++n) sum.add_product(grad(at[0], n), weight(*group, n, at[1]));
    return sum;
  };
  problem.gradient(input, by_element(features + 1.0, of_input).with_products(products));
  const auto of_weight = [=](const Dims& at) {
    Sum sum;
    for (std::int64_t i = groups.first_row(at[0]); i < groups.first_row(at[0] + 1); ++i) {
      sum.add_product(grad(i, at[1]), input(i, at[2]));
    }
    return sum;
  };
  const double rows_in_group = static_cast<double>(rows) / weight.size(0);
  problem.gradient(weight, by_element(rows_in_group + 1, of_weight).with_products(products));
}

void draw_grouped_mm(Draw& draw) {
  const std::int64_t groups = draw.size(6);
  const std::int64_t rows = RowGroups::draw_sizes(draw, groups);
  // GPU kernels, and PyTorch's on a CPU, need rows of whole 16-byte packs.
  const std::int64_t pack = draw.chance(0.7) ? 8 : 1;
  const std::int64_t features = pack * draw.size_or_zero(40 / pack);
  const std::int64_t depth = pack * draw.size_or_zero(160 / pack);
  draw.input("input", {rows, depth});
  draw.input("weight", {groups, features, depth});
}

const Registered grouped_mm({.name = "grouped_mm",
                             .summary = "Each group of rows times its own transposed weight, as for experts.",
                             .inputs = {input::real("input"), input::real("weight"), input::index("group_sizes")},
                             .define = define_grouped_mm,
                             .draw = draw_grouped_mm});

}  // namespace
}  // namespace opdiff
