#include "harness/device/placement.hpp"

#include "harness/numerics/boundary.hpp"
#include "harness/numerics/packing.hpp"

namespace opdiff {
namespace {

constexpr std::int64_t kGuardBand = 1024;
constexpr std::int64_t kUnmappedMargin = 1 << 20;
// Each extent takes two of the 65,530 mappings that Linux gives a process.
constexpr std::int64_t kMostExtents = 4096;

std::int64_t round_up(std::int64_t bytes, std::int64_t unit) { return checked_sum(bytes, unit - 1) / unit * unit; }

// The offsets of the blocks that wide gaps separate, in elements. `span` becomes that of one block.
std::vector<std::int64_t> blocks_of(const Dims& shape, const Dims& strides, std::int64_t wide_gap, std::int64_t& span) {
  std::vector<std::int64_t> starts{0};
  if (span <= wide_gap) return starts;
  std::vector<std::int64_t> finer = starts;
  std::int64_t finer_span = span;
  for (const int axis : axes_by_stride(shape, strides)) {
    if (shape[axis] > kMostExtents / std::ssize(finer)) break;
    finer_span -= (shape[axis] - 1) * strides[axis];
    std::vector<std::int64_t> split;
    for (const std::int64_t start : finer) {
      for (std::int64_t i = 0; i < shape[axis]; ++i) split.push_back(start + i * strides[axis]);
    }
    finer = std::move(split);
    if (strides[axis] - finer_span >= wide_gap) {
      starts = finer;
      span = finer_span;
    }
  }
  return starts;
}

}  // namespace

Placement::Placement(DType dtype, Dims shape, Dims strides, std::int64_t offset, std::int64_t page) {
  shape = stored_shape(dtype, shape);
  strides = stored_strides(dtype, strides);
  if (is_packed(dtype)) offset /= 2;
  const std::int64_t width = byte_width(dtype);
  std::int64_t span = span_of(shape, strides);
  const std::int64_t misalignment = offset % (kAlignment / width) * width;
  const std::int64_t body = round_up(checked_sum(checked_product(span, width), misalignment), kAlignment);
  const std::int64_t margin = round_up(kUnmappedMargin, page);
  // A signed 32-bit index that wraps lands up to 2^31 elements before the tensor. It should fault there, and not in
  // whatever else happens to be mapped.
  const std::int64_t before = margin + (reaches_a_boundary(dtype, span) ? width << 31 : 0);
  const std::int64_t end = checked_sum(before, round_up(checked_sum(body, kGuardBand), page));
  data = end - body + misalignment;
  reserved = checked_sum(end, margin);

  for (const std::int64_t block : blocks_of(shape, strides, 16 * page / width, span)) {
    const std::int64_t start = data + block * width;
    const Extent extent{std::max(before, (start - kGuardBand) / page * page), round_up(start + span * width, page)};
    if (!extents.empty() && extent.start <= extents.back().end) {
      extents.back().end = extent.end;
    } else {
      extents.push_back(extent);
    }
  }
}

std::int64_t Placement::mapped_bytes() const {
  std::int64_t bytes = 0;
  for (const Extent& extent : extents) bytes += extent.end - extent.start;
  return bytes;
}

}  // namespace opdiff
