// int_matmul and int_conv. Each element's sum is one loop, since the GEMMs here take only floats.
#include "ops/arguments/products.hpp"
#include "ops/kernels/convolution/columns.hpp"
#include "ops/kernels/core/launch.hpp"

namespace opdiff::kernels::integer_products {
namespace {

/// A factor and its zero points. With the top bit of both flipped, a signed difference is that of two unsigned bytes.
struct Bytes {
  Bytes(const Context& context, const std::string& name)
      : codes(context.any_input(name).data<std::uint8_t>()),
        flip(context.any_input(name).dtype.code == kDLInt ? 128 : 0) {
    if (!context.has_input(name + "_zero_point")) return;
    const Tensor tensor = context.any_input(name + "_zero_point");
    zeros = tensor.data<std::uint8_t>();
    zero_stride = tensor.rank() == 0 ? 0 : tensor.strides[0];
  }

  OPDIFF_HD int zero(Index line) const { return (zeros == nullptr ? 0 : zeros[line * zero_stride]) ^ flip; }
  OPDIFF_HD int code(Index offset) const { return codes[offset] ^ flip; }

  const std::uint8_t* codes;
  int flip;
  const std::uint8_t* zeros = nullptr;
  Index zero_stride = 0;
};

struct Dot {
  Bytes a, b;
  Index length, a_stride, b_stride;

  /// It is unsigned so that it may wrap.
  OPDIFF_HD std::uint32_t operator()(Index a_first, int a_zero, Index b_first, int b_zero) const {
    std::uint32_t sum = 0;
    for (Index k = 0; k < length; ++k) {
      sum += (a.code(a_first + k * a_stride) - a_zero) * (b.code(b_first + k * b_stride) - b_zero);
    }
    return sum;
  }
};

struct Matmul {
  std::uint32_t* output;
  Dot dot;

  OPDIFF_HD void operator()(const Offsets<5>& at) const {
    const auto [to, a, b, row, column] = at;
    output[to] = dot(a, dot.a.zero(row), b, dot.b.zero(column));
  }
};

void int_matmul(const Context& context) {
  const Tensor output = context.output("output", plugin::kI32, arguments::int_matmul_shape(context));
  const Tensor input = context.any_input("input");
  const Tensor other = context.any_input("other");
  const Index rank = output.rank();
  const Dot dot{{context, "input"}, {context, "other"}, input.size(-1), input.strides.back(), other.strides.end()[-2]};
  const auto steps =
      walk(output.shape, {output.strides, input.narrow(input.rank() - 1, 0, 1).expand(output.shape).strides,
                          other.narrow(other.rank() - 2, 0, 1).expand(output.shape).strides, coordinate(rank, rank - 2),
                          coordinate(rank, rank - 1)});
  for_each(context, steps, Matmul{output.data<std::uint32_t>(), dot}, {dot.length + 1});
}

struct Conv {
  struct Axis {
    Index size, taps, padding, dilation, pixel_stride, tap_stride;
  };

  std::uint32_t* output;
  Dot dot;
  Axis axes[3];

  OPDIFF_HD void operator()(const Offsets<7>& at) const {
    const auto [to, image, weights, filter, depth, height, width] = at;
    const int image_zero = dot.a.zero(0);
    const int weight_zero = dot.b.zero(filter);
    std::uint32_t sum = 0;
    for (Index i = 0, z = depth - axes[0].padding; i < axes[0].taps; ++i, z += axes[0].dilation) {
      for (Index j = 0, y = height - axes[1].padding; j < axes[1].taps; ++j, y += axes[1].dilation) {
        for (Index k = 0, x = width - axes[2].padding; k < axes[2].taps; ++k, x += axes[2].dilation) {
          if (!within(z, axes[0].size) || !within(y, axes[1].size) || !within(x, axes[2].size)) continue;
          const Index pixel = z * axes[0].pixel_stride + y * axes[1].pixel_stride + x * axes[2].pixel_stride;
          const Index tap = i * axes[0].tap_stride + j * axes[1].tap_stride + k * axes[2].tap_stride;
          sum += dot(image + pixel, image_zero, weights + tap, weight_zero);
        }
      }
    }
    output[to] = sum;
  }
};

void int_conv(const Context& context) {
  const Tensor result = context.output("output", plugin::kI32, arguments::int_conv_shape(context));
  const arguments::Convolution given(context);
  const Window window(given.window);
  // Both are [batch, groups, channels of a group, depth, height, width].
  const Tensor output = as_image(result, given.groups);
  const Tensor image = as_image(context.any_input("input"), given.groups);
  const Tensor weight = context.any_input("weight");
  const Tensor filters = weight.unsqueeze(2, 5 - weight.rank());

  Conv body{output.data<std::uint32_t>(),
            {{context, "input"}, {context, "weight"}, filters.shape[1], image.strides[2], filters.strides[1]}};
  const Index in_group = output.shape[2];
  Sizes strides[7] = {output.strides,
                      {image.strides[0], image.strides[1], 0, 0, 0, 0},
                      {0, in_group * filters.strides[0], filters.strides[0], 0, 0, 0},
                      {0, in_group, 1, 0, 0, 0}};
  for (Index axis = 0; axis < 3; ++axis) {
    strides[4 + axis] = coordinate(output.rank(), kImagePixel + axis, window.stride[axis]);
    body.axes[axis] = {
        image.shape[kImagePixel + axis],   window.kernel[axis],      window.padding[axis], window.dilation[axis],
        image.strides[kImagePixel + axis], filters.strides[2 + axis]};
  }
  for_each(context, walk(output.shape, strides), body, {filters.count() / filters.shape[0]});
}

const Registration kIntMatmul("int_matmul", int_matmul, nullptr);
const Registration kIntConv("int_conv", int_conv, nullptr);

}  // namespace
}  // namespace opdiff::kernels::integer_products
