#include "ops/kernels/core/contract.hpp"

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/matrices.hpp"

namespace opdiff::kernels {
namespace {

struct Roles {
  Sizes batch, rows, columns, depth;
};

Roles roles_of(const Tensor& output, const Tensor& a, const Tensor& b) {
  Roles roles;
  for (Index axis = 0; axis < output.rank(); ++axis) {
    if (output.shape[axis] == 1) {
      if (a.shape[axis] != 1 || b.shape[axis] != 1) roles.depth.push_back(axis);
    } else if (b.shape[axis] == 1) {
      roles.rows.push_back(axis);
    } else {
      (a.shape[axis] == 1 ? roles.columns : roles.batch).push_back(axis);
    }
  }
  return roles;
}

struct Extents {
  Index batch, rows, columns, depth;
};

Extents extents_of(const Sizes& shape, const Roles& roles) {
  const auto extent = [&](const Sizes& axes) { return element_count(pick(shape, axes)); };
  return {extent(roles.batch), extent(roles.rows), extent(roles.columns), extent(roles.depth)};
}

/// Halves the longest side until each of the three matrices fits, and fills what room is left with batch entries.
Extents tile_within(Extents tile, Index limit) {
  for (;;) {
    const Index largest = std::max({tile.rows * tile.depth, tile.depth * tile.columns, tile.rows * tile.columns});
    tile.batch = limit / largest;
    if (tile.batch > 0) return tile;
    Index& side = tile.rows > tile.columns ? tile.rows : tile.columns;
    Index& longest = tile.depth > side ? tile.depth : side;
    longest = ceil_div(longest, 2);
  }
}

Sizes without(Sizes shape, const Sizes& axes) {
  for (const Index axis : axes) shape[axis] = 1;
  return shape;
}

GemmMatrix flipped(GemmMatrix matrix) {
  matrix.transpose = matrix.transpose == 'n' ? 't' : 'n';
  return matrix;
}

/// BLAS cannot transpose C, so a row-major product is computed as its transpose, from the factors in reverse.
Gemm column_major(Gemm gemm) {
  if (gemm.c.transpose == 'n') return gemm;
  std::swap(gemm.m, gemm.n);
  std::swap(gemm.a, gemm.b);
  for (GemmMatrix* matrix : {&gemm.a, &gemm.b, &gemm.c}) *matrix = flipped(*matrix);
  return gemm;
}

class Contraction {
 public:
  Contraction(const Context& context, const Tensor& output, const Tensor& a, const Tensor& b,
              const ContractOptions& options)
      : context_(context),
        options_(options),
        roles_(roles_of(output, a, b)),
        shape_(broadcast(output.shape, broadcast(a.shape, b.shape))),
        output_(output),
        a_(a.expand(without(shape_, roles_.columns))),
        b_(b.expand(without(shape_, roles_.rows))),
        wide_(acc_dtype(output.dtype)),
        operand_type_(context.backend().limits().half_gemm && same(a.dtype, b.dtype) ? a.dtype : wide_) {}

  void run() const {
    const Extents extents = extents_of(shape_, roles_);
    if (extents.depth == 0) {
      return options_.addend != nullptr ? copy(context_, output_, *options_.addend) : fill(context_, output_, 0);
    }
    const Extents tile = tile_within(extents, context_.backend().limits().staging);
    for (const Box& batch : tiles(whole(shape_), roles_.batch, tile.batch)) {
      for (const Box& columns : tiles(batch, roles_.columns, tile.columns)) {
        for (const Box& block : tiles(columns, roles_.rows, tile.rows)) {
          compute(block, tiles(block, roles_.depth, tile.depth));
        }
      }
    }
  }

 private:
  /// One block of the output, from all the layers of its sum.
  void compute(const Box& block, const std::vector<Box>& layers) const {
    const MatrixAxes axes{roles_.batch, roles_.rows, roles_.columns};
    const Tensor target = output_.slice(block);
    const bool rounds_once = layers.size() == 1 && options_.addend == nullptr && same(target.dtype, operand_type_);
    const bool direct = (same(target.dtype, wide_) || rounds_once) && as_matrices(target, axes);
    const Tensor sums = direct ? target : packed_like(context_, "products", wide_, target, axes);

    bool started = options_.addend != nullptr;
    if (started) copy(context_, sums, options_.addend->expand(output_.shape).slice(block));
    for (const Box& layer : layers) {
      const Extents size = extents_of(layer.size, roles_);
      const GemmMatrix a = factor("left factor", a_, nullptr, layer, {roles_.batch, roles_.rows, roles_.depth});
      const GemmMatrix b =
          factor("right factor", b_, options_.generator, layer, {roles_.batch, roles_.depth, roles_.columns});
      context_.backend().gemm(
          context_, column_major({operand_type_, sums.dtype, size.rows, size.columns, size.depth, size.batch, a, b,
                                  as_matrices(sums, axes).value(), options_.scale, started ? 1.0 : 0.0}));
      started = true;
    }
    if (!direct) copy(context_, target, sums);
  }

  GemmMatrix factor(const char* name, const Tensor& tensor, const Generator* generator, const Box& box,
                    const MatrixAxes& axes) const {
    const Tensor tile = tensor.slice(box);
    if (generator == nullptr && same(tile.dtype, operand_type_)) {
      if (const auto in_place = as_matrices(tile, axes)) return *in_place;
    }
    const Tensor packed = packed_like(context_, name, operand_type_, tile, axes);
    if (generator != nullptr) {
      generator->generate(context_, packed, box);
    } else {
      copy(context_, packed, tile);
    }
    return as_matrices(packed, axes).value();
  }

  const Context& context_;
  ContractOptions options_;
  Roles roles_;
  Sizes shape_;
  Tensor output_, a_, b_;
  DLDataType wide_, operand_type_;
};

}  // namespace

void contract(const Context& context, const Tensor& output, const Tensor& a, const Tensor& b,
              const ContractOptions& options) {
  if (output.count() > 0) Contraction(context, output, a, b, options).run();
}

void multiply(const Context& context, const Tensor& output, const Tensor& a, const Tensor& b, ContractOptions options) {
  const Index rank = std::max({output.rank(), a.rank(), b.rank()});
  const auto spread = [&](const Tensor& tensor, Index missing) {
    return tensor.unsqueeze(0, rank - tensor.rank()).unsqueeze(rank - 2 + missing);
  };
  Tensor addend;
  if (options.addend != nullptr) {
    addend = spread(options.addend->expand(output.shape), 1);
    options.addend = &addend;
  }
  contract(context, spread(output, 1), spread(a, 2), spread(b, 0), options);
}

Tensor transposed(const Tensor& matrices) {
  const Index rank = matrices.rank();
  return matrices.arrange(join(axis_range(0, rank - 2), {rank - 1, rank - 2}));
}

}  // namespace opdiff::kernels
