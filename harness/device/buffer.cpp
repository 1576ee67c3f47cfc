#include "harness/device/buffer.hpp"

#include <utility>

#include "harness/core/text.hpp"

namespace opdiff {
namespace {

// Joins the axes that run on in both memory and position, so that most walks are one line.
Walk walk_over(const Dims& shape, const Dims& strides, const std::vector<int>& axes) {
  Walk walk;
  if (element_count(shape) == 0) return walk;
  walk.sizes[0] = 1;
  const Dims positions = contiguous_strides(shape);
  int last = -1;
  for (const int axis : axes) {
    const bool runs_on = last >= 0 && walk.strides[last] == strides[axis] * shape[axis] &&
                         walk.position_strides[last] == positions[axis] * shape[axis];
    if (!runs_on) walk.sizes[++last] = 1;
    walk.sizes[last] *= shape[axis];
    walk.strides[last] = strides[axis];
    walk.position_strides[last] = positions[axis];
  }
  walk.rank = std::max(last + 1, 1);
  return walk;
}

}  // namespace

std::uint64_t poison_bits(DType dtype, int variety) {
  const std::uint64_t payload = variety == 0 ? 63 : 1 + (variety - 1) % 62;
  switch (dtype) {
    case DType::f64:
      return 0xFFF5A5A5A5A5A580U | payload;
    case DType::f32:
      return 0xFFA5A580U | payload;
    case DType::f16:
      return 0xFD80U | payload;
    case DType::bf16:
      return 0xFF80U | payload;
    default:
      return 0xA5A5A5A5A5A5A580U | payload;
  }
}

Buffer::Buffer(Device& device, DType dtype, const Dims& shape, const Dims& strides, std::int64_t offset,
               std::uint64_t guard)
    : device_(device),
      dtype_(dtype),
      shape_(shape),
      strides_(strides),
      guard_(guard),
      placement_(dtype, shape, strides, offset, device.page_size()),
      start_(device.reserve(placement_.reserved)) {
  if (start_ == nullptr) throw OutOfMemory(bytes_text(placement_.reserved) + " of address space");
  try {
    for (const Placement::Extent& extent : placement_.extents) {
      if (!device.map(start_ + extent.start, extent.end - extent.start)) {
        throw OutOfMemory(bytes_text(placement_.mapped_bytes()) + " of memory for one tensor");
      }
      ++extents_mapped_;
    }
    on_guards(Job::Kind::paint);
  } catch (...) {
    release();
    throw;
  }
}

void Buffer::release() noexcept {
  for (std::size_t i = 0; i < extents_mapped_; ++i) {
    const Placement::Extent& extent = placement_.extents[i];
    device_.unmap(start_ + extent.start, extent.end - extent.start);
  }
  device_.unreserve(start_, placement_.reserved);
}

Job Buffer::job(Job::Kind kind, bool in_memory_order) const {
  std::vector<int> axes = axes_by_stride(shape_, strides_);
  if (!in_memory_order) std::ranges::sort(axes);
  Job job{kind, dtype_, data(), walk_over(shape_, strides_, axes)};
  job.count = 1;
  for (int axis = 0; axis < job.walk.rank; ++axis) job.count *= job.walk.sizes[axis];
  return job;
}

Findings Buffer::on_guards(Job::Kind kind) const {
  Job guards = job(kind);
  const std::int64_t span = span_of(shape_, strides_);
  const bool has_gaps = guards.count < span;
  guards.tensor = std::exchange(guards.walk, Walk());
  guards.pattern = guard_;
  Findings findings;
  const auto cover = [&](std::int64_t first, std::int64_t end) {
    guards.first = first;
    guards.count = end - first;
    if (guards.count > 0) findings.merge(device_.execute(guards));
  };
  for (const Placement::Extent& extent : placement_.extents) {
    const std::int64_t first = (extent.start - placement_.data) / byte_width(dtype_);
    const std::int64_t end = (extent.end - placement_.data) / byte_width(dtype_);
    cover(first, has_gaps ? end : 0);
    if (!has_gaps) cover(span, end);
  }
  return findings;
}

Findings Buffer::with_values(Job::Kind kind, const Operand& operand) const {
  if (operand.fill) {
    Job generated = job(kind);
    generated.fill = *operand.fill;
    generated.key = operand.key;
    return device_.execute(generated);
  }
  // Given values are on the host, and go over a piece at a time.
  constexpr std::int64_t kPiece = 1 << 20;
  Job piece = job(kind, false);
  const std::int64_t total = piece.count;
  Dims distinct = shape_;
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    if (strides_[axis] == 0) distinct[axis] = 1;
  }
  std::vector<std::uint64_t> words(std::min(total, kPiece));
  piece.dense = words.data();
  Dims index = Dims::filled(shape_.rank(), 0);
  Findings findings;
  for (; piece.first < total; piece.first += kPiece) {
    piece.count = std::min(total - piece.first, kPiece);
    for (std::int64_t slot = 0; slot < piece.count; ++slot, advance(index, distinct)) {
      store_bits(piece.dense, byte_width(dtype_), slot, encode(dtype_, operand.value_at(ravel(index, shape_))));
    }
    findings.merge(device_.execute(piece));
  }
  return findings;
}

void Buffer::paint(std::uint64_t pattern) {
  Job paint = job(Job::Kind::paint);
  paint.pattern = pattern;
  device_.execute(paint);
}

Findings Buffer::find_pattern(std::uint64_t pattern) const {
  Job find = job(Job::Kind::find_pattern);
  find.pattern = pattern;
  return device_.execute(find);
}

Findings Buffer::find_strays() const { return on_guards(Job::Kind::find_strays); }

void Buffer::write_values(const Operand& operand) {
  checksum_ = with_values(Job::Kind::write_values, operand).checksum;
}

Findings Buffer::find_changed(const Operand& operand) const {
  // Several times quicker than making the values again.
  if (device_.execute(job(Job::Kind::checksum)).checksum == checksum_) return {};
  return with_values(Job::Kind::find_changed, operand);
}

void Buffer::read(const Tile& tile, const std::int64_t* positions, void* into) const {
  Job read = job(Job::Kind::read, false);
  read.first = tile.first;
  read.count = tile.size();
  read.run = tile.rows > 1 ? tile.length : 0;
  read.pitch = tile.pitch;
  read.steps = positions;
  read.dense = into;
  device_.execute(read);
}

}  // namespace opdiff
