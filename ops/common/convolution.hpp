// The checked arguments of conv and conv_transpose.
#pragma once

#include <optional>

#include "ops/common/plan.hpp"

namespace opdiff::common {

struct Convolution {
  /// Throws Invalid for what PyTorch refuses.
  explicit Convolution(const Plan& plan);

  bool transposed;
  Operand input;
  /// [out, in / groups, kernel...], or [in, out / groups, kernel...] if transposed.
  Operand weight;
  std::optional<Operand> bias;
  std::int64_t groups;
  /// One value for each spatial axis.
  Sizes stride, padding, dilation, output_padding;
  Sizes output_shape;

 private:
  void read_window(const Call& call);
  std::int64_t output_channels() const;
  std::int64_t output_size(std::size_t axis) const;
};

}  // namespace opdiff::common
