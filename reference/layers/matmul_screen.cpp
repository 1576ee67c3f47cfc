#include "reference/layers/matmul_screen.hpp"

#include "harness/screen/contraction.hpp"

namespace opdiff {
namespace {

void add_screen(Problem& problem, std::string_view output, const Contraction& product) {
  std::ranges::find(problem.outputs, output, &Output::name)->slicing.screen = [=] { return product.screen(); };
}

// The row-major position at which the matrix starts that stretches to an entry of a larger batch.
std::int64_t start_of(const Matrices& x, const Dims& entry) {
  Dims own = x.batches();
  for (int axis = -own.rank(); axis < 0; ++axis) own[axis] = own[axis] == 1 ? 0 : entry[axis];
  return ravel(x.index(own, 0, 0), x.tensor.shape());
}

// Each matrix of `result` is a sum over the entries of `batches` that stretch from it.
Contraction batched(Contraction product, const Matrices& result, const Dims& batches, const Matrices& first,
                    const Matrices& second) {
  product.batches = element_count(result.batches());
  product.pair_count = element_count(batches) / std::max<std::int64_t>(product.batches, 1);
  product.pairs = [=](std::int64_t batch) {
    std::vector<Contraction::Pair> pairs;
    for_each_use(unravel(batch, result.batches()), result.batches(), batches, [&](const Dims& entry) {
      pairs.push_back({start_of(first, entry), start_of(second, entry)});
    });
    return pairs;
  };
  return product;
}

Contraction::Factor rows_of(const Matrices& x) { return {x.tensor, x.rows(), x.columns(), 1}; }
Contraction::Factor columns_of(const Matrices& x) { return {x.tensor, x.columns(), 1, x.columns()}; }

}  // namespace

void add_matmul_screens(Problem& problem, const Matrices& a, const Matrices& b, const Matrices& g) {
  const Dims batches = g.batches();
  add_screen(problem, "output", batched({rows_of(a), columns_of(b), a.columns()}, g, batches, a, b));
  add_screen(problem, "grad_input", batched({rows_of(g), rows_of(b), b.columns()}, a, batches, g, b));
  add_screen(problem, "grad_other", batched({columns_of(a), columns_of(g), a.rows()}, b, batches, a, g));
}

void add_linear_screens(Problem& problem, std::int64_t height, std::int64_t width) {
  const Tensor input = problem.input("input");
  const Tensor weight = problem.input("weight");
  const Tensor grad = problem.upstream();
  const std::int64_t depth = input.size(-1);
  add_screen(problem, "output", {{input, height, depth, 1}, {weight, width, depth, 1}, depth, problem.input("bias")});
  add_screen(problem, "grad_input", {{grad, height, width, 1}, {weight, depth, 1, depth}, width});
  add_screen(problem, "grad_weight", {{grad, width, 1, width}, {input, depth, 1, depth}, height});
}

}  // namespace opdiff
