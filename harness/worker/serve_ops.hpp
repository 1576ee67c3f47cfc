// The life of an ops library's worker: list its ops, then answer questions until the runner closes the socket.
#pragma once

#include <opdiff/ops.h>

#include <functional>

namespace opdiff {

/// If `load` throws, the runner is told why.
void serve_ops(const std::function<decltype (&opdiff_ops)()>& load);

}  // namespace opdiff
