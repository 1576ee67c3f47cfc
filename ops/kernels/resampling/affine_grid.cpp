// grid[n, z, y, x, row] = theta[n, row] . (x, y, z, 1), with no z for images.
#include "ops/arguments/resampling.hpp"
#include "ops/kernels/core/reduce.hpp"
#include "ops/kernels/resampling/affine.hpp"

namespace opdiff::kernels::affine_grid {
namespace {

/// The walk is over [batch, depth, height, width, row], and its operands are the grid, theta's row, x, y and z.
struct Lattice {
  Centres x, y, z;
  bool has_depth;
};

template <class T>
struct Transform {
  Lattice lattice;
  Theta<T> theta;
  T* grid;

  OPDIFF_HD void operator()(const Offsets<5>& at) const {
    const auto [to, row, x, y, z] = at;
    double sum = theta(row, 0, 0) * lattice.x(x) + theta(row, 0, 1) * lattice.y(y);
    if (lattice.has_depth) sum += theta(row, 0, 2) * lattice.z(z);
    grid[to] = T(static_cast<Acc<T>>(sum + theta(row, 0, lattice.has_depth ? 3 : 2)));
  }
};

template <class T>
struct ThetaGradient : Sums<double, 4> {
  Lattice lattice;
  const T* upstream;
  T* grad_theta;

  OPDIFF_HD void add(State& sums, const Offsets<5>& at) const {
    const double gradient = static_cast<Acc<T>>(upstream[at[0]]);
    sums[0] += gradient * lattice.x(at[2]);
    sums[1] += gradient * lattice.y(at[3]);
    sums[2] += lattice.has_depth ? gradient * lattice.z(at[4]) : gradient;
    sums[3] += gradient;
  }
  OPDIFF_HD void finish(State& sums, const Offsets<5>& at) const {
    OPDIFF_UNROLL
    for (int column = 0; column < 4; ++column) {
      if (column < 3 || lattice.has_depth) grad_theta[at[1] + column] = T(static_cast<Acc<T>>(sums[column]));
    }
  }
};

struct AffineGrid {
  explicit AffineGrid(const Context& context)
      : theta(context.input("theta")), grid_shape(arguments::affine_grid_shape(context)) {
    const Sizes size = context.integers("size");
    const auto centres = [&](Index from_end) { return Centres(size.end()[-from_end], context.flag("align_corners")); };
    lattice = {centres(1), centres(2), centres(3), size.size() == 5};
  }

  Tensor as_volume(const Tensor& grid) const { return grid.unsqueeze(1, 5 - grid.rank()); }
  static Sizes rows(const Tensor& matrices) { return {matrices.strides[0], 0, 0, 0, matrices.strides[1]}; }

  Tensor theta;
  Sizes grid_shape;
  Lattice lattice{};
};

void forward(const Context& context) {
  const AffineGrid op(context);
  const Tensor grid = op.as_volume(context.output("output", op.grid_shape));
  const auto steps =
      walk(grid.shape, {grid.strides, op.rows(op.theta), coordinate(5, 3), coordinate(5, 2), coordinate(5, 1)});
  visit_float(grid.dtype, [&]<class T>() {
    for_each(context, steps, Transform<T>{op.lattice, Theta<T>(op.theta), grid.data<T>()}, {4});
  });
}

void backward(const Context& context) {
  const AffineGrid op(context);
  const Tensor upstream = op.as_volume(context.grad_output(op.grid_shape));
  const Tensor grad_theta = context.gradient("theta");
  const Sizes strides[] = {upstream.strides, op.rows(grad_theta), coordinate(5, 3), coordinate(5, 2), coordinate(5, 1)};
  visit_float(upstream.dtype, [&]<class T>() {
    reduce(context, upstream.shape, {1, 2, 3}, strides,
           ThetaGradient<T>{{}, op.lattice, upstream.data<T>(), grad_theta.data<T>()}, 4);
  });
}

const Registration kAffineGrid("affine_grid", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::affine_grid
