// Between an image and its columns: the copies of it that a sliding window sees.
#pragma once

#include "ops/arguments/convolution.hpp"
#include "ops/kernels/core/context.hpp"

namespace opdiff::kernels {

/// The same window over three axes: fewer get leading axes of size 1.
struct Window : arguments::Window {
  explicit Window(const arguments::Window& given);
};

/// With `filler` in front, to three values.
Sizes three_axes(const Sizes& values, Index filler = 1);

/// [batch, channels, 1 to 3 axes] as an image: [batch, groups, channels of a group, depth, height, width].
Tensor as_image(const Tensor& tensor, Index groups);
inline constexpr Index kImagePixel = 3;

/// The ten axes of columns, which are those of a convolution's products. Columns have size 1 on kFilter.
enum ColumnAxis : Index { kBatch, kGroup, kFilter, kChannel, kTap, kPosition = kTap + 3, kColumnRank = kPosition + 3 };

/// Fills `columns` with that box of the image's columns. They have the image's dtype or its acc_dtype.
void image_to_columns(const Context& context, const Window& window, const Tensor& image, const Tensor& columns,
                      const Box& box);

struct Fold {
  Sizes first_pixel = {0, 0, 0};  ///< Where `image` starts in the whole image.
  Sizes first_tap = {0, 0, 0};    ///< Where `columns` start in the whole columns.
  Sizes first_position = {0, 0, 0};
  bool adds = false;  ///< Whether to add to what the image holds.
};

/// Sets each pixel to the sum of its copies in `columns`, which have its dtype, batch, groups and channels.
void columns_to_image(const Context& context, const Window& window, const Tensor& columns, const Tensor& image,
                      const Fold& fold = {});

}  // namespace opdiff::kernels
