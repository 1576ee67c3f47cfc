// matmul: output[..., i, j] = sum over k of input[..., i, k] * other[..., k, j], with the batch axes broadcast.
#include "reference/layers/matmul_screen.hpp"
#include "reference/layers/out_dtype.hpp"

namespace opdiff {
namespace {

template <class First, class Second>
void add_products(Sum& sum, std::int64_t length, const First& first, const Second& second) {
  for (std::int64_t k = 0; k < length; ++k) sum.add_product(first(k), second(k));
}

void define_matmul(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor other = problem.input("other");
  require(input.rank() > 0 && other.rank() > 0, "neither operand may be a scalar");
  const Matrices a{input, input.rank() > 1, true};
  const Matrices b{other, true, other.rank() > 1};
  require(a.columns() == b.rows(), "the inner sizes of {} and {} differ", input.shape(), other.shape());
  const Dims batches = broadcast_shape(a.batches(), b.batches());
  const double count = element_count(batches);
  const double products = count * a.rows() * a.columns() * b.columns();

  // c[i, j] = sum over k of a[i, k] * b[k, j]
  const Matrices c{{}, a.has_rows, b.has_columns};
  const auto output = [=](const Dims& at) {
    Sum sum;
    add_products(sum, a.columns(), a.row(c.batch_of(at), c.row_of(at)), b.column(c.batch_of(at), c.column_of(at)));
    return sum;
  };
  problem.output("output", out_dtype_of(problem), c.index(batches, a.rows(), b.columns()),
                 by_element(a.columns(), output).with_products(products));

  // grad_a[i, k] = sum over j of g[i, j] * b[k, j], in every batch that used the matrix
  const Matrices g{problem.upstream(), c.has_rows, c.has_columns};
  const auto uses = [&](const Matrices& x) { return count / std::max<std::int64_t>(element_count(x.batches()), 1); };
  const auto of_input = [=](const Dims& at) {
    Sum sum;
    for_each_use(a.batch_of(at), a.batches(), batches, [&](const Dims& batch) {
      add_products(sum, b.columns(), g.row(batch, a.row_of(at)), b.row(batch, a.column_of(at)));
    });
    return sum;
  };
  problem.gradient(input, by_element(uses(a) * b.columns(), of_input).with_products(products));

  // grad_b[k, j] = sum over i of a[i, k] * g[i, j], likewise
  const auto of_other = [=](const Dims& at) {
    Sum sum;
    for_each_use(b.batch_of(at), b.batches(), batches, [&](const Dims& batch) {
      add_products(sum, a.rows(), a.column(batch, b.row_of(at)), g.column(batch, b.column_of(at)));
    });
    return sum;
  };
  problem.gradient(other, by_element(uses(b) * a.rows(), of_other).with_products(products));
  add_matmul_screens(problem, a, b, g);
}

void draw_matmul(Draw& draw) {
  const Dims batches = draw.sizes(static_cast<int>(draw.between(0, 3)), 3);
  const std::int64_t rows = draw.size_or_zero(40);
  const std::int64_t depth = draw.size_or_zero(300);
  const std::int64_t columns = draw.size_or_zero(40);
  const auto operand = [&](const Dims& matrix) {
    if (draw.chance(0.1)) return Dims{depth};
    Dims batch = batches.from(static_cast<int>(draw.between(0, batches.rank())));
    for (int axis = 0; axis < batch.rank(); ++axis) {
      if (draw.chance(0.25)) batch[axis] = 1;
    }
    return concat(batch, matrix);
  };
  draw.input("input", operand({rows, depth}));
  draw.input("other", operand({depth, columns}));
}

const Registered matmul({.name = "matmul",
                         .summary = "The matrix product, batched and broadcasting; either operand may be a vector.",
                         .inputs = {input::real("input"), input::real("other")},
                         .attrs = {out_dtype_attr()},
                         .define = define_matmul,
                         .draw = draw_matmul});

}  // namespace
}  // namespace opdiff
