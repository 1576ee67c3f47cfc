// affine_grid and grid_sample in one kernel, so that the grid is never stored or rounded.
#include "ops/arguments/resampling.hpp"
#include "ops/kernels/resampling/affine.hpp"
#include "ops/kernels/resampling/sampler.hpp"

namespace opdiff::kernels::spatial_transformer {
namespace {

template <class T>
struct AffinePoints : Sums<double, 6> {
  static constexpr int kAxes = 2;
  Theta<T> theta;
  Centres columns, rows;
  T* grad_theta;

  void skip(Index offset) { theta.data += offset; }
  OPDIFF_HD Point<2> point(const SamplerStep& at) const {
    const double x = columns(at[kX]);
    const double y = rows(at[kY]);
    const Index matrix = at[kSource];
    return {theta(matrix, 0, 0) * x + theta(matrix, 0, 1) * y + theta(matrix, 0, 2),
            theta(matrix, 1, 0) * x + theta(matrix, 1, 1) * y + theta(matrix, 1, 2)};
  }
  OPDIFF_HD void add(State& sums, const SamplerStep& at, const Point<2>& gradient) const {
    const double x = columns(at[kX]);
    const double y = rows(at[kY]);
    merge(sums, {gradient[0] * x, gradient[0] * y, gradient[0], gradient[1] * x, gradient[1] * y, gradient[1]});
  }
  OPDIFF_HD void finish(State& sums, const SamplerStep& at) const {
    OPDIFF_UNROLL
    for (int entry = 0; entry < 6; ++entry)
      grad_theta[at[kSourceGradient] + entry] = T(static_cast<Acc<T>>(sums[entry]));
  }
};

struct SpatialTransformer {
  explicit SpatialTransformer(const Context& context)
      : input(context.input("input")),
        theta(context.input("theta")),
        output_shape(arguments::spatial_transformer_shape(context)) {
    if (theta.rank() == 2) theta = theta.split(1, {2, 3});
  }

  template <class T>
  Sampler<T, AffinePoints<T>> sampler(const Context& context, T* grad_theta = nullptr) const {
    return {context,
            {false, Padding::kZeros, true},
            {{}, Theta<T>(theta), Centres(output_shape[3], true), Centres(output_shape[2], true), grad_theta},
            {coordinate(4, 0, theta.strides[0]), coordinate(4, 0, 6), coordinate(4, 3), coordinate(4, 2)}};
  }

  Tensor input, theta;
  Sizes output_shape;
};

void forward(const Context& context) {
  const SpatialTransformer op(context);
  const Tensor output = context.output("output", op.output_shape);
  visit_float(output.dtype, [&]<class T>() { op.sampler<T>(context).sample(op.input, output); });
}

void backward(const Context& context) {
  const SpatialTransformer op(context);
  const Tensor upstream = context.grad_output(op.output_shape);
  visit_float(upstream.dtype, [&]<class T>() {
    if (context.wants_grad("input")) op.sampler<T>(context).find_image_gradient(context.gradient("input"), upstream);
    if (context.wants_grad("theta")) {
      op.sampler(context, context.gradient("theta").data<T>()).find_point_gradient(op.input, upstream, {2, 3});
    }
  });
}

const Registration kSpatialTransformer("spatial_transformer", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::spatial_transformer
