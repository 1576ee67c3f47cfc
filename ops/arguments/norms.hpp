// The arguments of the norms.
#pragma once

#include "ops/arguments/shapes.hpp"

namespace opdiff::arguments {

/// For layer_norm and rms_norm.
Index first_normalized_axis(const Call& call);
void check_group_norm(const Call& call);
/// Gives the number of values in one channel.
Index check_batch_norm(const Call& call);
void check_local_response_norm(const Call& call);

}  // namespace opdiff::arguments
