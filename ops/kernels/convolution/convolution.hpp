// The three products that relate an image, filters and their response. Each is a gradient of the other two.
#pragma once

#include "ops/kernels/convolution/columns.hpp"

namespace opdiff::kernels {

/// Takes an image [batch, channels, ...], filters [filters, channels / groups, ...] and a response [batch, filters,
/// ...]. A bias may be null.
struct Convolution {
  const Context& context;
  Window window;
  Index groups;

  /// im2col, then GEMM.
  void find_response(const Tensor& response, const Tensor& image, const Tensor& filters, const Tensor* bias) const;
  /// GEMM, then col2im.
  void find_image(const Tensor& image, const Tensor& response, const Tensor& filters, const Tensor* bias) const;
  void find_filters(const Tensor& filters, const Tensor& image, const Tensor& response) const;
};

}  // namespace opdiff::kernels
