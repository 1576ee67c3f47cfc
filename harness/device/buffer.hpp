// A tensor in guarded memory, on any device.
#pragma once

#include "harness/core/screen.hpp"
#include "harness/device/device.hpp"
#include "harness/device/placement.hpp"

namespace opdiff {

struct OutOfMemory : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The bits of a signalling NaN for a float type, so that arithmetic never yields them and a read shows in the result.
/// `variety` 0 is for elements that are yet to be written. Each buffer's guards have their own, since a kernel that
/// runs one element too far would otherwise copy one guard onto another unseen.
std::uint64_t poison_bits(DType dtype, int variety);

class Buffer {
 public:
  /// Maps the memory, and paints everything around and between the elements with `guard`. Throws OutOfMemory.
  Buffer(Device& device, DType dtype, const Dims& shape, const Dims& strides, std::int64_t offset, std::uint64_t guard);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  char* data() const { return start_ + placement_.data; }
  /// Whether an address is in its reservation, mapped or not.
  bool surrounds(const char* address) const { return start_ <= address && address < start_ + placement_.reserved; }

  void paint(std::uint64_t pattern);
  /// Positions in row-major order.
  Findings find_pattern(std::uint64_t pattern) const;
  /// Offsets in elements from the first, so negative before it.
  Findings find_strays() const;

  void write_values(const Operand& operand);
  /// Positions that differ from what write_values wrote.
  Findings find_changed(const Operand& operand) const;

  /// Copies elements to the host: those of the tile, or if `positions` is not null as many of those.
  void read(const Tile& tile, const std::int64_t* positions, void* into) const;

 private:
  Job job(Job::Kind kind, bool in_memory_order = true) const;
  Findings on_guards(Job::Kind kind) const;
  Findings with_values(Job::Kind kind, const Operand& operand) const;
  void release() noexcept;

  Device& device_;
  DType dtype_;
  Dims shape_;
  Dims strides_;
  std::uint64_t guard_;
  Placement placement_;
  char* start_ = nullptr;
  std::size_t extents_mapped_ = 0;
  std::uint64_t checksum_ = 0;
};

}  // namespace opdiff
