// One step of an op that a shared library defines, through an opdiff_call over plain host memory.
#pragma once

#include <opdiff/ops.h>

#include "harness/worker/ops_protocol.hpp"

namespace opdiff {

OpAnswer call_op(const opdiff_op& op, const OpQuestion& question);

}  // namespace opdiff
