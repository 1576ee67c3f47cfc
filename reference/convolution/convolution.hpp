// features[n, f, position] = sum over tap and c of weight[f, c, tap] * image[n, c, pixel], within a group of channels.
// That is linear in both factors, so it and its two transposes are all that conv and conv_transpose need.
#pragma once

#include "reference/convolution/sliding_kernel.hpp"

namespace opdiff {

/// The rules of every convolution's shapes. Both throw Invalid, and the first returns the number of groups.
std::int64_t checked_groups(const Problem& problem, const Tensor& input, const Tensor& weight);
void require_channels(const Tensor& input, std::int64_t channels, const Tensor& weight, std::int64_t groups);

struct Convolution {
  SlidingKernel sliding;
  std::int64_t batch;
  std::int64_t groups;
  std::int64_t group_features;
  std::int64_t group_channels;

  /// Of each of the three sums, padding included.
  double products() const {
    return static_cast<double>(batch) * groups * group_features * group_channels * element_count(sliding.kernel) *
           element_count(sliding.positions);
  }

  /// `bias` has a value for each channel of the result, and may be absent.
  Slicing features_from(const Tensor& image, const Tensor& weight, const Tensor& bias = {}) const;
  Slicing image_from(const Tensor& features, const Tensor& weight, const Tensor& bias = {}) const;
  Slicing weight_from(const Tensor& image, const Tensor& features) const;
};

}  // namespace opdiff
