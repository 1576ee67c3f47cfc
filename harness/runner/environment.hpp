// What a report records about the machine and the backends.
#pragma once

#include "harness/worker/protocol.hpp"

namespace opdiff {

std::string_view opdiff_version();

/// All but the backends.
Environment describe_environment();
BackendInfo describe_backend(const Hello& hello);

}  // namespace opdiff
