// What a backend did to the memory that it was lent. Each check gives a `memory` finding, or nothing.
// They read the results of scans that must have finished.
#pragma once

#include "harness/worker/loans.hpp"
#include "harness/worker/protocol.hpp"

namespace opdiff {

std::optional<RunReply> check_guards(const Loan& loan);
std::optional<RunReply> check_unchanged(const Loan& input, const Operand& operand);
std::optional<RunReply> check_written(const Loan& output);

/// Where an offset lies that is not an element, as in "3 elements past the end of "output"". An offset before a large
/// tensor is where a signed 32-bit index lands when it wraps, and the text says so.
std::string stray_place(const std::string& label, DType dtype, std::int64_t span, std::int64_t offset);

}  // namespace opdiff
