// Which elements a backend never wrote, in a dtype whose poison could also be a right value. The case is run twice,
// with opposite poisons. A written element can equal one of them, but only an unwritten one follows both.
#pragma once

#include <map>

#include "harness/device/buffer.hpp"

namespace opdiff {

enum class Poison { first, second };

/// False where the poison is a signalling NaN with a payload of its own, which no arithmetic gives.
inline bool poison_may_be_right(DType dtype) { return !is_float(dtype) || byte_width(dtype) == 1; }
/// What an output's elements hold until they are written.
std::uint64_t unwritten_bits(DType dtype, Poison poison);

/// The elements of one output that held the first poison after the first run.
class Suspects {
 public:
  Suspects() = default;
  /// `found` is the finished scan for that poison, and has at least one position.
  Suspects(Device& device, const Buffer& output, const Findings& found);

  /// Those that hold the second poison in the second run's output.
  Findings confirmed_by(Device& device, const Buffer& output) const;

 private:
  std::int64_t first_ = 0;
  std::vector<bool> held_;  // From the position `first_` on.
};

/// By output.
using SuspectsByName = std::map<std::string, Suspects>;

}  // namespace opdiff
