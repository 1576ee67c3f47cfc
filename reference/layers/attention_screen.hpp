// The screens of attention's output, and of the gradients of its query, key and value.
#pragma once

#include "reference/layers/attention_row.hpp"

namespace opdiff {

/// Call it once those outputs are stated.
void add_attention_screens(Problem& problem, const Attention& attention);

}  // namespace opdiff
