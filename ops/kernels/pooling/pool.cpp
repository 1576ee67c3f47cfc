#include "ops/kernels/pooling/pool.hpp"

#include <limits>

#include "ops/arguments/pooling.hpp"

namespace opdiff::kernels {
namespace {

PoolAxis axis_of(const arguments::Pooling& given, Index axis, Index size) {
  const Index outputs = given.output_shape[2 + axis];
  if (!given.adaptive) {
    return {false,
            given.kernel[axis],
            given.padding[axis],
            Divisor(size),
            Divisor(outputs),
            Divisor(given.stride[axis]),
            Divisor(given.dilation[axis])};
  }
  plugin::supported_if(outputs <= std::numeric_limits<Index>::max() / size,
                       "an axis times its output_size must fit in 63 bits");
  const Index widest = outputs == 0 ? 1 : size / outputs + (size % outputs == 0 ? 0 : 2);
  return {true, widest, 0, Divisor(size), Divisor(outputs)};
}

}  // namespace

Pool::Pool(const Context& context) : spatial_axes(context.input("input").rank() - 2) {
  const arguments::Pooling given(context);
  input = volumes(context.input("input"));
  output_shape = given.output_shape;
  for (Index axis = 0; axis < spatial_axes; ++axis) {
    const Index slot = kVolumeAxes - spatial_axes + axis;
    axes[slot] = axis_of(given, axis, input.shape[2 + slot]);
    most_taps[slot] = lesser(axes[slot].kernel, input.shape[2 + slot]);
  }
}

}  // namespace opdiff::kernels
