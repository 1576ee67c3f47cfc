// The screens of a convolution's three sums, each as products with the image's columns.
#pragma once

#include "reference/convolution/convolution.hpp"

namespace opdiff {

Screen screen_of_features(const Convolution& convolution, const Tensor& image, const Tensor& weight,
                          const Tensor& bias);
Screen screen_of_image(const Convolution& convolution, const Tensor& features, const Tensor& weight,
                       const Tensor& bias);
Screen screen_of_weight(const Convolution& convolution, const Tensor& image, const Tensor& features);

}  // namespace opdiff
