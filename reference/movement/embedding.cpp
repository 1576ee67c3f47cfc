// embedding: output[..., j] = weight[input[...], j]. The row `padding_idx` gets no gradient.
#include "reference/movement/embedding_screen.hpp"
#include "reference/movement/scatter.hpp"

namespace opdiff {
namespace {

void define_embedding(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  require(weight.rank() == 2, "the weight is {}, but must be a matrix", weight.shape());
  const std::int64_t rows = weight.size(0);
  problem.require_indices(input, 0, rows - 1);
  std::int64_t frozen = -1;
  if (problem.has("padding_idx")) {
    frozen = problem.integer("padding_idx");
    require(-rows <= frozen && frozen < rows, "\"padding_idx\" is {}, but the weight has {} rows", frozen, rows);
    if (frozen < 0) frozen += rows;
  }

  const auto lookup = [=](const Dims& at) { return weight(input.integer(at.part(0, input.rank())), at[-1]); };
  problem.output(concat(input.shape(), weight.size(1)),
                 by_element(2, lookup).screened_by([=] { return screen_of_lookups(input, weight); }));

  const Tensor grad = problem.upstream();
  const auto target = [=](const Dims& /*at*/, std::int64_t j) {
    const std::int64_t row = input.integer(unravel(j, input.shape()));
    return row == frozen ? -1 : row;
  };
  const auto term = [=](const Dims& at, std::int64_t j) { return grad(unravel(j, input.shape()), at[1]); };
  problem.gradient(
      weight, scattered({weight.shape(), 0, element_count(input.shape()), target, term, Tensor()}).screened_by([=] {
        return screen_of_lookup_sums(input, grad, weight.shape(), frozen);
      }));
}

void draw_embedding(Draw& draw) {
  const int rank = static_cast<int>(draw.between(0, 3));
  Dims shape;
  for (int axis = 0; axis < rank; ++axis) shape.push_back(draw.size_or_zero(rank == 1 ? 130 : 18 / rank));
  const std::int64_t rows = draw.size(70);
  draw_indices(draw, "input", shape, rows);
  draw.input("weight", {rows, draw.size(40)});
  if (draw.chance(0.4)) draw.attr("padding_idx", draw.between(-rows, rows - 1));
}

const Registered embedding({.name = "embedding",
                            .summary = "Looks up a row of the weight for each index in the input.",
                            .inputs = {input::index("input"), input::real("weight")},
                            .attrs = {attr::integer("padding_idx").optional()},
                            .define = define_embedding,
                            .draw = draw_embedding});

}  // namespace
}  // namespace opdiff
