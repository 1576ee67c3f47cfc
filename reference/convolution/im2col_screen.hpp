// The screens of im2col and col2im.
#pragma once

#include "reference/convolution/sliding_kernel.hpp"

namespace opdiff {

Screen screen_of_columns(const Tensor& image, const SlidingKernel& sliding);
Screen screen_of_folded(const Tensor& columns, const SlidingKernel& sliding);

}  // namespace opdiff
