// A tensor in guarded memory, on any device.
#pragma once

#include "harness/definition/screen.hpp"
#include "harness/device/pool.hpp"

namespace opdiff {

/// The bits of a signalling NaN for a float type, so that arithmetic never yields them and a read shows in the result.
/// `variety` 0 is for elements that are yet to be written. Each buffer's guards have their own, since a kernel that
/// runs one element too far would otherwise copy one guard onto another unseen.
std::uint64_t poison_bits(DType dtype, int variety);

/// A packed dtype's is a tensor of bytes: it has the stored shape and strides, and its positions count pairs.
/// Its passes are only started, as by Device::start: each has its effect by the end of the next Device::synchronize.
class Buffer {
 public:
  /// Takes the memory, and paints everything around and between the elements with `guard`. Throws OutOfMemory.
  Buffer(Pool& pool, DType dtype, const Dims& shape, const Dims& strides, std::int64_t offset, std::uint64_t guard);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { pool_.give_back(std::move(reservation_)); }

  DType dtype() const { return dtype_; }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  char* data() const { return reservation_->start() + placement_.data; }
  /// Whether an address is in its reservation, mapped or not.
  bool surrounds(const char* address) const {
    return reservation_->start() <= address && address < reservation_->start() + placement_.reserved;
  }

  void paint(std::uint64_t pattern);
  /// Positions in row-major order.
  void find_pattern(std::uint64_t pattern, Findings& found) const;
  /// Offsets in elements from the first, so negative before it.
  void find_strays(Findings& found) const;

  void write_values(const Operand& operand);
  /// Several times quicker than making the values again.
  void take_checksum();
  /// Positions that differ from what write_values wrote. It needs a finished take_checksum, and has finished itself.
  Findings find_changed(const Operand& operand) const;

  /// Copies elements to the host: those of the tile, or if `positions` is not null as many of those.
  void read(const Tile& tile, const std::int64_t* positions, void* into) const;

 private:
  Job job(Job::Kind kind, bool in_memory_order = true) const;
  void on_guards(Job::Kind kind, Findings* found) const;
  void with_values(Job::Kind kind, const Operand& operand, Findings& found) const;

  Pool& pool_;
  Device& device_;
  DType dtype_;
  Dims shape_;
  Dims strides_;
  std::uint64_t guard_;
  Placement placement_;
  std::unique_ptr<Reservation> reservation_;
  Findings as_written_;
  Findings as_found_;
};

}  // namespace opdiff
