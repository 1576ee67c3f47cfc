// The backward pass finds the maxima again, a tile at a time: to save their places would take 8 bytes an output.
#include "ops/kernels/pooling/max_pool.hpp"

namespace opdiff::kernels::max_pool {
namespace {

// Writes the maxima of a box of the output to `to`, or if that is i64, their pixels.
void find_maxima(const Context& context, const Pool& pool, const Tensor& to, const Box& box) {
  const Sizes strides = contiguous_strides(pool.input.shape);
  const bool values = is_float(to.dtype);
  visit_float(pool.input.dtype, [&]<class T>() {
    pool.reduce_windows(context, to, box, [&](const PoolWindows& windows, const Tensor& input) {
      return Largest<T>{windows,
                        {strides[2], strides[3], strides[4]},
                        input.data<T>(),
                        values ? to.data<T>() : nullptr,
                        values ? nullptr : to.data<Index>()};
    });
  });
}

void forward(const Context& context) {
  const Pool pool(context);
  const Tensor output = pool.volumes(context.output("output", pool.output_shape));
  find_maxima(context, pool, output, whole(output.shape));
}

void backward(const Context& context) {
  const Pool pool(context);
  const Tensor upstream = pool.volumes(context.grad_output(pool.output_shape));
  const Tensor gradient = pool.volumes(context.gradient("input"));
  const Sizes by_volume{gradient.strides[0], gradient.strides[1], 0, 0, 0};
  accumulate(context, gradient, volume_of(gradient.shape), [&](const Tensor& sums, const Box& tile) {
    fill(context, sums, 0);
    for (const Box& box :
         tiles(volumes_of(tile, upstream.shape), axis_range(0, 5), context.backend().limits().staging)) {
      const Tensor pixels = context.scratch("pixels", plugin::kI64, box.size);
      find_maxima(context, pool, pixels, box);
      const Tensor part = upstream.slice(box);
      visit_float(gradient.dtype, [&]<class T>() {
        const Route<T> body{pixels.data<Index>(), part.data<T>(), {gradient, sums, tile}, dot(box.start, by_volume)};
        for_each(context, walk(box.size, {pixels.strides, part.strides, by_volume}), body, {2, volume_of(box.size)});
      });
    }
  });
}

const Registration kMaxPool("max_pool", forward, backward);
const Registration kAdaptiveMaxPool("adaptive_max_pool", forward, backward);

}  // namespace
}  // namespace opdiff::kernels::max_pool
