#include "harness/worker/memory_checks.hpp"

#include <fmt/core.h>

#include "harness/numerics/boundary.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

// Workspace is held as one-byte elements.
const char* unit_of(DType dtype) { return byte_width(dtype) == 1 ? "byte" : "element"; }

std::string index_text(const Buffer& buffer, std::int64_t position) {
  Dims index = unravel(position, buffer.shape());
  if (is_packed(buffer.dtype()) && index.rank() > 0) index[-1] *= 2;
  return to_string(index);
}

std::string unwritten_place(const Buffer& buffer, const Findings& unwritten) {
  const std::int64_t count = element_count(buffer.shape());
  const std::string first = index_text(buffer, unwritten.lowest);
  if (unwritten.count == 1) return "it is " + first;
  const auto boundaries = boundaries_of(buffer.dtype());
  for (auto boundary = boundaries.rbegin(); boundary != boundaries.rend(); ++boundary) {
    if (unwritten.lowest >= boundary->elements && 2 * unwritten.count >= count - boundary->elements) {
      return fmt::format("all are at or past {}, from {} on", boundary->name, first);
    }
  }
  if (unwritten.count == count - unwritten.lowest) return fmt::format("everything from {} on", first);
  return fmt::format("the first is {} and the last {}", first, index_text(buffer, unwritten.highest));
}

}  // namespace

std::string stray_place(const std::string& label, DType dtype, std::int64_t span, std::int64_t offset) {
  if (offset >= span) return fmt::format("{} past the end of {}", counted(offset - span + 1, unit_of(dtype)), label);
  if (offset >= 0) return fmt::format("at offset {}, in a gap between the strides of {}", offset, label);
  std::string place = fmt::format("{} before the start of {}", counted(-offset, unit_of(dtype)), label);
  const auto boundaries = boundaries_of(dtype);
  for (const Boundary& boundary : {boundaries[2], boundaries[0]}) {
    if (offset >= -boundary.elements && offset + 2 * boundary.elements < span) {
      return fmt::format("{}, where a signed 32-bit offset lands from {} on", place, boundary.name);
    }
  }
  return place;
}

std::optional<RunReply> check_guards(const Loan& loan) {
  const Buffer& buffer = loan.buffer;
  const Findings& strays = loan.strays;
  if (strays.count == 0) return std::nullopt;
  const std::int64_t span = span_of(buffer.shape(), buffer.strides());
  return RunReply{.verdict = Verdict::memory,
                  .message = fmt::format("the backend wrote to {} outside a buffer, starting {}",
                                         counted(strays.count, unit_of(buffer.dtype())),
                                         stray_place(loan.label, buffer.dtype(), span, strays.lowest)),
                  .cause = "a write outside " + loan.label,
                  .damaged = strays.count};
}

std::optional<RunReply> check_unchanged(const Loan& input, const Operand& operand) {
  const Findings changed = input.buffer.find_changed(operand);
  if (changed.count == 0) return std::nullopt;
  return RunReply{
      .verdict = Verdict::memory,
      .message = fmt::format("the backend changed {} of the input {}, first at {}", counted(changed.count, "element"),
                             input.label, index_text(input.buffer, changed.lowest)),
      .cause = "a changed input " + input.label,
      .damaged = changed.count};
}

std::optional<RunReply> check_written(const Loan& output) {
  const Buffer& buffer = output.buffer;
  const Findings& unwritten = output.unwritten;
  if (unwritten.count == 0) return std::nullopt;
  const std::int64_t count = element_count(buffer.shape());
  return RunReply{Verdict::memory,
                  unwritten.count == count
                      ? fmt::format("{} was never written", output.label)
                      : fmt::format("{} of the {} {} of {} {} never written: {}", unwritten.count, count,
                                    is_packed(buffer.dtype()) ? "bytes" : "elements", output.label,
                                    unwritten.count == 1 ? "was" : "were", unwritten_place(buffer, unwritten)),
                  "never written: " + output.label};
}

}  // namespace opdiff
