#include "harness/device/buffer.hpp"

#include <utility>

#include "harness/numerics/bulk.hpp"

#include "harness/numerics/packing.hpp"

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

// The bits at an index of the stored shape. An odd row ends with a nibble that no kernel should read.
std::uint64_t stored_value(const Operand& operand, Dims index) {
  const auto bits = [&] { return encode(operand.dtype, operand.value_at(ravel(index, operand.shape))); };
  if (!is_packed(operand.dtype) || index.rank() == 0) return bits();
  index[-1] *= 2;
  const std::uint64_t low = bits();
  return low | (++index[-1] < operand.shape[-1] ? bits() : 7) << 4;
}

// Whether it would have a plain fill but for its unread elements. A cache is large, so it is worth making by runs.
bool is_made_by_runs(Operand operand) {
  return std::exchange(operand.unread, nullptr) && operand.has_plain_fill() && !operand.is_broadcast() &&
         !is_packed(operand.dtype);
}

void make_by_runs(const Operand& operand, const Fill& fill, const Job& piece) {
  const std::int64_t line = operand.value_strides[0];
  const int width = byte_width(operand.dtype);
  const std::uint64_t poison = encode(operand.dtype, operand.unread->value);
  for (std::int64_t slot = 0; slot < piece.count;) {
    const std::int64_t position = piece.first + slot;
    const std::int64_t end = std::min(slot + line - position % line, piece.count);
    const std::int64_t read = operand.unread->lengths[position / line] * operand.value_strides[1] - position % line;
    const std::int64_t count = std::clamp<std::int64_t>(read, 0, end - slot);
    fill_bits({fill, operand.dtype, operand.key, position, 1, count}, static_cast<char*>(piece.dense) + slot * width);
    for (slot += count; slot < end; ++slot) store_bits(piece.dense, width, slot, poison);
  }
}

}  // namespace

std::uint64_t poison_bits(DType dtype, int variety) {
  const std::uint64_t payload = variety == 0 ? 63 : 1 + (variety - 1) % 62;
  // A narrow float has too few NaNs, so its guards are its largest values.
  return info_of(dtype).poison | (is_narrow_float(dtype) && variety != 0 ? 63 - payload : payload);
}

Buffer::Buffer(Pool& pool, DType dtype, const Dims& shape, const Dims& strides, std::int64_t offset,
               std::uint64_t guard)
    : pool_(pool),
      device_(pool.device()),
      dtype_(dtype),
      shape_(stored_shape(dtype, shape)),
      strides_(stored_strides(dtype, strides)),
      guard_(guard),
      placement_(dtype, shape, strides, offset, device_.page_size()),
      reservation_(pool.take(placement_)) {
  on_guards(Job::Kind::paint, nullptr);
}

Job Buffer::job(Job::Kind kind, bool in_memory_order) const {
  std::vector<int> axes = axes_by_stride(shape_, strides_);
  if (!in_memory_order) std::ranges::sort(axes);
  Job job{kind, dtype_, data(), walk_over(shape_, strides_, axes)};
  job.count = 1;
  for (int axis = 0; axis < job.walk.rank; ++axis) job.count *= job.walk.sizes[axis];
  return job;
}

void Buffer::on_guards(Job::Kind kind, Findings* found) const {
  Job guards = job(kind);
  const std::int64_t span = span_of(shape_, strides_);
  const bool has_gaps = guards.count < span;
  guards.tensor = std::exchange(guards.walk, Walk());
  guards.pattern = guard_;
  const auto cover = [&](std::int64_t first, std::int64_t end) {
    guards.first = first;
    guards.count = end - first;
    if (guards.count > 0) device_.start(guards, found);
  };
  for (const Placement::Extent& extent : placement_.extents) {
    const std::int64_t first = (extent.start - placement_.data) / byte_width(dtype_);
    const std::int64_t end = (extent.end - placement_.data) / byte_width(dtype_);
    cover(first, has_gaps ? end : 0);
    if (!has_gaps) cover(span, end);
  }
}

void Buffer::with_values(Job::Kind kind, const Operand& operand, Findings& found) const {
  const bool has_odd_rows = is_packed(dtype_) && (shape_.rank() == 0 || operand.shape[-1] % 2 != 0);
  if (operand.has_plain_fill() && !has_odd_rows) {
    Job generated = job(kind);
    generated.fill = *operand.fill;
    generated.key = operand.key;
    return device_.start(generated, &found);
  }
  // Given values and those with structure are on the host, and go over a piece at a time.
  constexpr std::int64_t kPiece = Job::kMostDense;
  Job piece = job(kind, false);
  const std::int64_t total = piece.count;
  Dims distinct = shape_;
  for (int axis = 0; axis < shape_.rank(); ++axis) {
    if (strides_[axis] == 0) distinct[axis] = 1;
  }
  std::vector<std::uint64_t> words(std::min(total, kPiece));
  piece.dense = words.data();
  Dims index = Dims::filled(shape_.rank(), 0);
  const bool by_runs = is_made_by_runs(operand);
  const bool in_order = distinct == shape_ && !is_packed(operand.dtype) && dtype_ == operand.dtype;
  const int width = byte_width(dtype_);
  for (; piece.first < total; piece.first += kPiece) {
    piece.count = std::min(total - piece.first, kPiece);
    if (by_runs && operand.fill) make_by_runs(operand, *operand.fill, piece);
    for (std::int64_t slot = 0; !by_runs && slot < piece.count; ++slot) {
      store_bits(piece.dense, width, slot,
                 in_order ? encode(dtype_, operand.value_at(piece.first + slot)) : stored_value(operand, index));
      if (!in_order) advance(index, distinct);
    }
    device_.start(piece, &found);
  }
}

void Buffer::paint(std::uint64_t pattern) {
  Job paint = job(Job::Kind::paint);
  paint.pattern = pattern;
  device_.start(paint, nullptr);
}

void Buffer::find_pattern(std::uint64_t pattern, Findings& found) const {
  Job find = job(Job::Kind::find_pattern);
  find.pattern = pattern;
  device_.start(find, &found);
}

void Buffer::find_strays(Findings& found) const { on_guards(Job::Kind::find_strays, &found); }

void Buffer::write_values(const Operand& operand) {
  as_written_ = {};
  with_values(Job::Kind::write_values, operand, as_written_);
}

void Buffer::take_checksum() {
  as_found_ = {};
  device_.start(job(Job::Kind::checksum), &as_found_);
}

Findings Buffer::find_changed(const Operand& operand) const {
  Findings changed;
  if (as_found_.checksum == as_written_.checksum) return changed;
  with_values(Job::Kind::find_changed, operand, changed);
  device_.synchronize();
  return changed;
}

void Buffer::read(const Tile& tile, const std::int64_t* positions, void* into) const {
  Job read = job(Job::Kind::read, false);
  read.first = tile.first;
  read.count = tile.size();
  read.run = tile.rows > 1 ? tile.length : 0;
  read.pitch = tile.pitch;
  read.steps = positions;
  read.dense = into;
  device_.start(read, nullptr);
}

}  // namespace opdiff
