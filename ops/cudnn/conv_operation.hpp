// A convolution, or one of its two gradients, as an operation of the graph API.
#pragma once

#include "ops/cudnn/tensors.hpp"

namespace opdiff::cudnn {

/// Which tensor of y = conv(x, w) an operation computes from the other two.
enum class Writes : std::uint8_t { x, w, y };

/// One value for each spatial axis.
struct Window {
  Sizes stride, padding, padding_after, dilation;
};

/// The ids of x, w and y are 1, 2 and 3. cuDNN infers the groups from the channels of x and w.
Descriptor conv_operation(Writes written, const Window& window, const Operand& x, const Operand& w, const Operand& y);

}  // namespace opdiff::cudnn
