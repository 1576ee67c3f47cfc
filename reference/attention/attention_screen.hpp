// The screens of attention's output, and of the gradients of its query, key and value.
#pragma once

#include "reference/attention/attention.hpp"

namespace opdiff {

Screen screen_of_attention(const Attention& attention);
Screen screen_of_query_gradient(const Attention& attention, const Tensor& grad);
Screen screen_of_key_gradient(const Attention& attention, const Tensor& grad);
Screen screen_of_value_gradient(const Attention& attention, const Tensor& grad);

}  // namespace opdiff
