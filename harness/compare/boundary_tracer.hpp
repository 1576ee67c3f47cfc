// Which 32-bit boundaries of the large inputs a slice reads at or past.
#pragma once

#include <utility>

#include "harness/definition/problem.hpp"
#include "harness/numerics/boundary.hpp"

namespace opdiff {

/// The inputs that reach a boundary, in memory or in their logical index. There is room for eight.
std::vector<const Operand*> large_inputs(const Problem& problem);

/// Observes this thread's reads for as long as it lives.
class ScopedObserver : public ReadObserver {
 public:
  ScopedObserver() { current_read_observer = this; }
  ScopedObserver(const ScopedObserver&) = delete;
  ScopedObserver& operator=(const ScopedObserver&) = delete;
  ~ScopedObserver() override { current_read_observer = nullptr; }
};

class BoundaryTracer : public ScopedObserver {
 public:
  explicit BoundaryTracer(const Problem& problem) : inputs_(large_inputs(problem)) {}

  /// Bit 4 * i + b is set if large input i was read at or past its boundary b since the last call.
  std::uint32_t take() { return std::exchange(crossed_, 0); }
  void read(const Operand& operand, std::int64_t position) override;

 private:
  std::vector<const Operand*> inputs_;
  std::uint32_t crossed_ = 0;
};

/// Bit b is set if the offset is at or past boundary b.
std::uint32_t boundaries_crossed(DType dtype, std::int64_t offset);

}  // namespace opdiff
