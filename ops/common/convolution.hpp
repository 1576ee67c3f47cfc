// conv and conv_transpose, as far as the libraries take them.
#pragma once

#include <limits>
#include <optional>

#include "ops/arguments/convolution.hpp"
#include "ops/common/plan.hpp"

namespace opdiff::common {

inline void require_32_bit_window(const arguments::Window& window) {
  for (const Sizes& values : {window.stride, window.padding, window.dilation}) {
    plugin::supported_if(std::ranges::max(values) <= std::numeric_limits<std::int32_t>::max(),
                         "the library keeps stride, padding and dilation in 32 bits");
  }
}

struct Convolution : arguments::Convolution {
  explicit Convolution(const Plan& plan)
      : arguments::Convolution(plan.call()), input(plan.input("input")), weight(plan.input("weight")) {
    if (plan.call().has_input("bias")) bias = plan.input("bias");
    require_32_bit_window(window);
  }

  Operand input, weight;
  std::optional<Operand> bias;
};

}  // namespace opdiff::common
