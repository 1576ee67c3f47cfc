#include "ops/arguments/resampling.hpp"
#include "ops/kernels/resampling/sampler.hpp"

namespace opdiff::kernels::grid_sample {
namespace {

template <class T, int D>
struct StoredGrid : Sums<Acc<T>, D> {
  using State = typename Sums<Acc<T>, D>::State;
  static constexpr int kAxes = D;
  const T* grid;
  Index coordinate_stride;
  T* grad_grid;

  void skip(Index offset) { grid += offset; }
  OPDIFF_HD Point<D> point(const SamplerStep& at) const {
    Point<D> point;
    OPDIFF_UNROLL
    for (int axis = 0; axis < D; ++axis)
      point[axis] = static_cast<Acc<T>>(grid[at[kSource] + axis * coordinate_stride]);
    return point;
  }
  OPDIFF_HD void add(State& sums, const SamplerStep& /*at*/, const Point<D>& gradient) const {
    OPDIFF_UNROLL
    for (int axis = 0; axis < D; ++axis) sums[axis] += static_cast<Acc<T>>(gradient[axis]);
  }
  OPDIFF_HD void finish(State& sums, const SamplerStep& at) const {
    OPDIFF_UNROLL
    for (int axis = 0; axis < D; ++axis) grad_grid[at[kSourceGradient] + axis] = T(sums[axis]);
  }
};

Sampling sampling_of(const Context& context) {
  const std::string_view mode = context.text("mode");
  const std::string_view padding = context.text("padding_mode");
  const Padding clamping = padding == "border" ? Padding::kBorder : Padding::kReflection;
  return {mode == "nearest", padding == "zeros" ? Padding::kZeros : clamping, context.flag("align_corners")};
}

struct GridSample {
  explicit GridSample(const Context& context)
      : input(context.input("input")),
        grid(context.input("grid")),
        sampling(sampling_of(context)),
        output_shape(arguments::grid_sample_shape(context)) {}

  /// Calls `use` with the Sampler for this dtype and rank.
  template <class Use>
  void visit(const Context& context, void* grad_grid, const Use& use) const {
    const auto by_point = [](Sizes strides) {
      strides.insert(strides.begin() + 1, 0);
      strides.pop_back();
      return strides;
    };
    const Sizes unused(grid.rank(), 0);
    const SourceStrides strides{by_point(grid.strides), by_point(contiguous_strides(grid.shape)), unused, unused};
    visit_float(input.dtype, [&]<class T>() {
      if (grid.rank() == 4) return use(sampler<T, 2>(context, grad_grid, strides));
      use(sampler<T, 3>(context, grad_grid, strides));
    });
  }

  template <class T, int D>
  Sampler<T, StoredGrid<T, D>> sampler(const Context& context, void* grad_grid, const SourceStrides& strides) const {
    return {context, sampling, {{}, grid.data<T>(), grid.strides.back(), static_cast<T*>(grad_grid)}, strides};
  }

  Tensor input, grid;
  Sampling sampling;
  Sizes output_shape;
};

void forward(const Context& context) {
  const GridSample op(context);
  const Tensor output = context.output("output", op.output_shape);
  op.visit(context, nullptr, [&](const auto& sampler) { sampler.sample(op.input, output); });
}

void backward(const Context& context) {
  const GridSample op(context);
  const Tensor upstream = context.grad_output(op.output_shape);
  if (context.wants_grad("input")) {
    const Tensor grad_input = context.gradient("input");
    op.visit(context, nullptr, [&](const auto& sampler) { sampler.find_image_gradient(grad_input, upstream); });
  }
  if (!context.wants_grad("grid")) return;
  const Tensor grad_grid = context.gradient("grid");
  if (op.sampling.nearest) return fill(context, grad_grid, 0);
  op.visit(context, grad_grid.address,
           [&](const auto& sampler) { sampler.find_point_gradient(op.input, upstream, {}); });
}

const Registration kGridSample("grid_sample", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::grid_sample
