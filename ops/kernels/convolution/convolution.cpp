#include "ops/kernels/convolution/convolution.hpp"

#include "ops/kernels/core/basics.hpp"
#include "ops/kernels/core/contract.hpp"
#include "ops/kernels/core/matrices.hpp"

namespace opdiff::kernels {
namespace {

// These two put a tensor on the ten ColumnAxis axes.
Tensor spread_response(const Tensor& response, Index groups) {
  return as_image(response, groups).unsqueeze(kChannel, 4);
}

Tensor spread_filters(const Tensor& filters, Index groups) {
  const Tensor grouped = filters.unsqueeze(2, 5 - filters.rank()).split(0, {groups, filters.shape[0] / groups});
  return grouped.unsqueeze(kBatch).unsqueeze(kPosition, 3);
}

/// A view without memory.
Tensor all_columns(const Tensor& response, const Tensor& filters) {
  Sizes shape = broadcast(response.shape, filters.shape);
  shape[kFilter] = 1;
  return {nullptr, filters.dtype, shape, contiguous_strides(shape)};
}

class Unfolded : public Generator {
 public:
  Unfolded(const Window& window, Tensor image) : window_(window), image_(std::move(image)) {}

  void generate(const Context& context, const Tensor& to, const Box& box) const override {
    image_to_columns(context, window_, image_, to, box);
  }

 private:
  const Window& window_;
  Tensor image_;
};

/// The columns that hold copies of a tile of the image.
Box columns_over(const Box& tile, const Window& window, const Sizes& shape) {
  Box box = whole(shape);
  Index axis = 0;
  for (const Index plane_axis : {kBatch, kGroup, kChannel}) {
    box.start[plane_axis] = tile.start[axis];
    box.size[plane_axis] = tile.size[axis++];
  }
  for (axis = 0; axis < 3; ++axis) {
    const Index first = tile.start[kImagePixel + axis] + window.padding[axis];
    const Index begin = ceil_div(greater(first - window.span(axis) + 1, 0), window.stride[axis]);
    const Index end = ceil_div(first + tile.size[kImagePixel + axis], window.stride[axis]);
    box.start[kPosition + axis] = begin;
    box.size[kPosition + axis] = greater(lesser(end, shape[kPosition + axis]) - begin, 0);
  }
  return box;
}

/// Adds the columns of `chunk` to those pixels of `sums`, a tile of the image, that they are copies of.
void fold_chunk(const Context& context, const Window& window, const Tensor& columns, const Box& chunk, Tensor sums,
                const Box& tile) {
  Index axis = 0;
  for (const Index plane_axis : {kBatch, kGroup, kChannel}) {
    sums = sums.narrow(axis, chunk.start[plane_axis] - tile.start[axis], chunk.size[plane_axis]);
    ++axis;
  }
  Fold fold;
  fold.adds = true;
  for (axis = 0; axis < 3; ++axis) {
    const auto reach = [&](const Sizes& index) {
      return index[kTap + axis] * window.dilation[axis] + index[kPosition + axis] * window.stride[axis];
    };
    const Index first = reach(chunk.start) - window.padding[axis];
    const Index last = first + reach(chunk.size) - window.dilation[axis] - window.stride[axis];
    const Index tile_start = tile.start[kImagePixel + axis];
    const Index begin = greater(first, tile_start);
    const Index end = lesser(last + 1, tile_start + tile.size[kImagePixel + axis]);
    if (begin >= end) return;
    sums = sums.narrow(kImagePixel + axis, begin - tile_start, end - begin);
    fold.first_pixel[axis] = begin;
    fold.first_tap[axis] = chunk.start[kTap + axis];
    fold.first_position[axis] = chunk.start[kPosition + axis];
  }
  columns_to_image(context, window, columns, sums, fold);
}

}  // namespace

void Convolution::find_response(const Tensor& response, const Tensor& image, const Tensor& filters,
                                const Tensor* bias) const {
  const Tensor result = spread_response(response, groups);
  const Tensor weights = spread_filters(filters, groups);
  const Unfolded unfolded(window, as_image(image, groups));
  const Tensor addend = bias != nullptr ? spread_response(bias->unsqueeze(0), groups) : Tensor{};
  contract(context, result, weights, all_columns(result, weights), {1, bias != nullptr ? &addend : nullptr, &unfolded});
}

void Convolution::find_filters(const Tensor& filters, const Tensor& image, const Tensor& response) const {
  const Tensor result = spread_filters(filters, groups);
  const Tensor weights = spread_response(response, groups);
  const Unfolded unfolded(window, as_image(image, groups));
  contract(context, result, weights, all_columns(weights, result), {1, nullptr, &unfolded});
}

void Convolution::find_image(const Tensor& image, const Tensor& response, const Tensor& filters,
                             const Tensor* bias) const {
  const Tensor source = spread_response(response, groups);
  const Tensor weights = spread_filters(filters, groups);
  const Tensor every_column = all_columns(source, weights);
  const MatrixAxes axes{{kGroup}, axis_range(kChannel, kPosition), join({kBatch}, axis_range(kPosition, kColumnRank))};
  const Sizes cutting_order = join(axes.batch, join(axes.columns, axes.rows));

  accumulate(context, as_image(image, groups), 1, [&](const Tensor& sums, const Box& tile) {
    if (bias != nullptr) {
      copy(context, sums, as_image(bias->unsqueeze(0), groups).slice(tile));
    } else {
      fill(context, sums, 0);
    }
    const Box needed = columns_over(tile, window, every_column.shape);
    for (Box& chunk : tiles(needed, cutting_order, context.backend().limits().staging)) {
      const Tensor columns = packed_like(context, "columns", sums.dtype, every_column.slice(chunk), axes);
      chunk.size[kFilter] = weights.shape[kFilter];
      contract(context, columns, weights.slice(chunk), source.slice(chunk));
      fold_chunk(context, window, columns, chunk, sums, tile);
    }
  });
}

}  // namespace opdiff::kernels
