// matmul: output[..., i, j] = sum over k of input[..., i, k] * other[..., k, j], with the batch axes broadcast.
#include "reference/layers/contraction_screen.hpp"

namespace opdiff {
namespace {

// A tensor seen as a batch of matrices. A vector stands for one row or one column, and lacks that axis.
struct Matrices {
  Dims shape;
  bool has_rows;
  bool has_columns;

  Dims batch() const { return shape.part(0, shape.rank() - has_rows - has_columns); }
  /// The row-major position at which the matrix starts that stretches to an entry of a larger batch.
  std::int64_t start(const Dims& entry) const {
    Dims own = batch();
    for (int axis = -own.rank(); axis < 0; ++axis) own[axis] = own[axis] == 1 ? 0 : entry[axis];
    return ravel(index(own, 0, 0), shape);
  }
  std::int64_t row(const Dims& index) const { return has_rows ? index[-1 - has_columns] : 0; }
  std::int64_t column(const Dims& index) const { return has_columns ? index[-1] : 0; }

  Dims index(Dims batch, std::int64_t i, std::int64_t j) const {
    if (has_rows) batch.push_back(i);
    if (has_columns) batch.push_back(j);
    return batch;
  }
};

// The output's batches that an operand's batch `own` was broadcast to.
template <class Visit>
void for_each_use(const Dims& own, const Dims& own_shape, const Dims& batch_shape, Visit visit) {
  Dims stretched = batch_shape;
  for (int axis = -own.rank(); axis < 0; ++axis) {
    if (own_shape[axis] != 1) stretched[axis] = 1;
  }
  for (Dims batch : Indices(stretched)) {
    for (int axis = -own.rank(); axis < 0; ++axis) batch[axis] += own[axis];
    visit(batch);
  }
}

// For a screen: each matrix of `result` is a sum over the entries of `batches` that stretch from it.
Contraction batched(Contraction product, const Matrices& result, const Dims& batches, const Matrices& first,
                    const Matrices& second) {
  product.batches = element_count(result.batch());
  product.pair_count = element_count(batches) / std::max<std::int64_t>(product.batches, 1);
  product.pairs = [=](std::int64_t batch) {
    std::vector<Contraction::Pair> pairs;
    for_each_use(unravel(batch, result.batch()), result.batch(), batches, [&](const Dims& entry) {
      pairs.push_back({first.start(entry), second.start(entry)});
    });
    return pairs;
  };
  return product;
}

// Adds the products of two lines of elements, each given by its first index and the axis that it runs along.
void add_products(Sum& sum, std::int64_t length, const Tensor& a, const Dims& a_index, int a_axis, const Tensor& b,
                  const Dims& b_index, int b_axis) {
  if (length == 1) return sum.add_product(a.broadcast(a_index), b.broadcast(b_index));  // A vector may lack the axis.
  const auto a_line = a.along(a_axis, a_index);
  const auto b_line = b.along(b_axis, b_index);
  for (std::int64_t k = 0; k < length; ++k) sum.add_product(a_line(k), b_line(k));
}

void define(Problem& problem) {
  const Tensor input = problem.input("input");
  const Tensor other = problem.input("other");
  require(input.rank() > 0 && other.rank() > 0, "neither operand may be a scalar");
  const Matrices a{input.shape(), input.rank() > 1, true};
  const Matrices b{other.shape(), true, other.rank() > 1};
  const std::int64_t rows = a.has_rows ? a.row(a.shape) : 1;
  const std::int64_t depth = a.column(a.shape);
  const std::int64_t columns = b.has_columns ? b.column(b.shape) : 1;
  require(depth == b.row(b.shape), "the inner sizes of {} and {} differ", to_string(a.shape), to_string(b.shape));
  const Dims batches = broadcast_shape(a.batch(), b.batch());
  const Matrices c{Matrices{{}, a.has_rows, b.has_columns}.index(batches, rows, columns), a.has_rows, b.has_columns};
  const int b_rows = -1 - b.has_columns;

  const auto output = [=](const Dims& at) {
    const Dims batch = at.part(0, batches.rank());
    Sum sum;
    add_products(sum, depth, input, a.index(batch, c.row(at), 0), -1, other, b.index(batch, 0, c.column(at)), b_rows);
    return sum;
  };
  problem.output(c.shape, batched({{input, rows, depth, 1}, {other, columns, 1, columns}, depth}, c, batches, a, b)
                              .screening(by_element(depth, output)));

  const Tensor grad = problem.upstream();
  const auto uses = [&](const Matrices& operand) {
    return static_cast<double>(element_count(batches)) / std::max<std::int64_t>(element_count(operand.batch()), 1);
  };
  const auto of_input = [=](const Dims& at) {
    Sum sum;
    for_each_use(at.part(0, a.batch().rank()), a.batch(), batches, [&](const Dims& batch) {
      add_products(sum, columns, grad, c.index(batch, a.row(at), 0), -1, other, b.index(batch, a.column(at), 0), -1);
    });
    return sum;
  };
  problem.gradient(input, batched({{grad, rows, columns, 1}, {other, depth, columns, 1}, columns}, a, batches, c, b)
                              .screening(by_element(uses(a) * columns, of_input)));
  const auto of_other = [=](const Dims& at) {
    Sum sum;
    for_each_use(at.part(0, b.batch().rank()), b.batch(), batches, [&](const Dims& batch) {
      add_products(sum, rows, input, a.index(batch, 0, b.row(at)), -2, grad, c.index(batch, 0, b.column(at)), b_rows);
    });
    return sum;
  };
  problem.gradient(other, batched({{input, depth, 1, depth}, {grad, columns, 1, columns}, rows}, b, batches, a, c)
                              .screening(by_element(uses(b) * rows, of_other)));
}

void draw(Draw& draw) {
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
                         .define = define,
                         .draw = draw});

}  // namespace
}  // namespace opdiff
