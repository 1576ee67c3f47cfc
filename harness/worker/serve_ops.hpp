// The life of an ops library's worker: list its ops, then answer questions until the runner closes the socket.
#pragma once

#include <opdiff/ops.h>

#include <functional>

#include "harness/worker/ops_protocol.hpp"

namespace opdiff {

/// The life of such a worker, in any language: it sends what `load` gives, and then answers until the runner is done.
void answer_questions(const std::function<OpAnswer()>& load, const std::function<OpAnswer(const OpQuestion&)>& answer);

/// If `load` throws, the runner is told why.
void serve_ops(const std::function<decltype (&opdiff_ops)()>& load);

}  // namespace opdiff
