// The passes that the harness makes over a backend's memory. The host and the GPU run this same code.
#pragma once

#include "harness/numerics/fill.hpp"

namespace opdiff {

/// A walk over a tensor's elements. Step i has an offset in memory, and a position among the tensor's values.
struct Walk {
  int rank = 1;
  std::int64_t sizes[8] = {0};
  std::int64_t strides[8] = {1};
  std::int64_t position_strides[8] = {1};
};

struct Job {
  enum class Kind {
    paint,         ///< Sets each element to `pattern`.
    find_pattern,  ///< Finds the positions that still hold it.
    find_strays,   ///< Finds the offsets that do not hold it, and are no element of `tensor`.
    write_values,  ///< Sets each element to its value, and gives the checksum.
    checksum,
    find_changed,  ///< Finds the positions that differ from their values.
    read           ///< Copies to `dense`.
  };

  /// Of the steps of a job that has `dense`.
  static constexpr std::int64_t kMostDense = 1 << 19;

  Kind kind;
  DType dtype;
  void* data;
  Walk walk;
  std::int64_t first = 0;  ///< The job covers `count` steps from here; for find_strays, offsets, which may be negative.
  std::int64_t count = 0;

  std::uint64_t pattern = 0;
  Walk tensor;  ///< In memory order.
  Fill fill;
  std::uint64_t key = 0;
  /// One element for each step that is covered. Where it is null, values come from `fill`.
  void* dense = nullptr;
  const std::int64_t* steps = nullptr;  ///< For `read`, the `count` steps to take in place of a range.
  /// For `read`, if not 0: after each `run` steps, the range goes on `pitch` past where that run started.
  std::int64_t run = 0;
  std::int64_t pitch = 0;
};

struct Findings {
  std::int64_t count = 0;
  std::int64_t lowest = INT64_MAX;
  std::int64_t highest = INT64_MIN;
  std::uint64_t checksum = 0;

  OPDIFF_PORTABLE void note(std::int64_t place) { merge({1, place, place}); }
  OPDIFF_PORTABLE void merge(const Findings& other) {
    count += other.count;
    lowest = other.lowest < lowest ? other.lowest : lowest;
    highest = other.highest > highest ? other.highest : highest;
    checksum += other.checksum;
  }
};

namespace detail {

// Leaves the quotient in `number`, and returns the remainder. A GPU is several times quicker at this in 32 bits.
OPDIFF_PORTABLE std::int64_t divide(std::int64_t& number, std::int64_t divisor) {
  const std::int64_t whole = number;
  const bool narrow = (number | divisor) >> 32 == 0;
  number = narrow ? static_cast<std::uint32_t>(number) / static_cast<std::uint32_t>(divisor) : number / divisor;
  return whole - number * divisor;
}

OPDIFF_PORTABLE bool is_element(const Walk& tensor, std::int64_t offset) {
  if (offset < 0) return false;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    std::int64_t index = offset;
    offset = divide(index, tensor.strides[axis]);
    if (index >= tensor.sizes[axis]) return false;
  }
  return offset == 0;
}

OPDIFF_PORTABLE std::uint64_t folded(std::uint64_t bits) { return bits ^ bits >> 32; }

// An odd weight for each position, so that no change to one element, and no swap of two, leaves the sum as it was.
OPDIFF_PORTABLE std::uint64_t checksum_term(std::uint64_t bits, std::int64_t position) {
  return folded(bits) * ((2 * static_cast<std::uint64_t>(position) + 1) * 0x9E3779B97F4A7C15U);
}

// Steps along the walk's last axis. `slot` is the first one's place in `dense`.
struct Line {
  std::int64_t offset, stride, position, position_stride, length, slot;
};

// A term is linear in its position, so a line's checksum follows from the sum of its folded words, and the sum of each
// times its step along the line.
OPDIFF_PORTABLE std::uint64_t checksum_of_line(std::uint64_t sum, std::uint64_t by_step, const Line& line) {
  const std::uint64_t weight = checksum_term(1, line.position);
  return sum * weight + by_step * (checksum_term(1, line.position + line.position_stride) - weight);
}

// `kind` and `dtype` are the job's. A kernel that knows them passes constants, and loses the other branches.
template <class Word>
OPDIFF_PORTABLE void run_line(const Job& job, Job::Kind kind, DType dtype, const Line line, Findings& findings) {
  Word* const data = static_cast<Word*>(job.data) + line.offset;
  Word* const dense = job.dense == nullptr ? nullptr : static_cast<Word*>(job.dense) + line.slot;
  const auto pattern = static_cast<Word>(job.pattern);
  const auto position = [&](std::int64_t i) { return line.position + i * line.position_stride; };
  const auto value = [&, fill = job.fill, key = job.key](std::int64_t i) {
    return dense != nullptr ? dense[i] : static_cast<Word>(stored_fill(fill, dtype, key, position(i)));
  };
  const auto each = [&](auto visit) {
    for (std::int64_t i = 0; i < line.length; ++i) visit(i, data[i * line.stride]);
  };
  Findings found;
  switch (kind) {
    case Job::Kind::paint:
      each([&](std::int64_t, Word& word) { word = pattern; });
      break;
    case Job::Kind::find_pattern:
      each([&](std::int64_t i, Word word) { word == pattern ? found.note(position(i)) : void(); });
      break;
    case Job::Kind::find_strays:
      each([&](std::int64_t i, Word word) {
        if (word != pattern && !is_element(job.tensor, position(i))) found.note(position(i));
      });
      break;
    case Job::Kind::write_values:
      each([&](std::int64_t i, Word& word) { found.checksum += checksum_term(word = value(i), position(i)); });
      break;
    case Job::Kind::checksum:
      each([&](std::int64_t i, Word word) { found.checksum += checksum_term(word, position(i)); });
      break;
    case Job::Kind::find_changed:
      each([&](std::int64_t i, Word word) { word != value(i) ? found.note(position(i)) : void(); });
      break;
    case Job::Kind::read:
      each([&](std::int64_t i, Word word) { dense[i] = word; });
      break;
  }
  findings.merge(found);
}

// The longest line that starts at `begin` and does not pass `end`, both counted from the job's first step.
OPDIFF_PORTABLE Line line_at(const Job& job, std::int64_t begin, std::int64_t end) {
  const Walk& walk = job.walk;
  const int last = walk.rank - 1;
  Line line{0, walk.strides[last], 0, walk.position_strides[last], end - begin, begin};
  const auto end_after = [&](std::int64_t steps) { line.length = steps < line.length ? steps : line.length; };
  std::int64_t step = job.first + begin;
  if (job.steps != nullptr) {
    step = job.steps[begin];
    end_after(1);
  } else if (job.run != 0) {
    std::int64_t runs = begin;
    const std::int64_t along = divide(runs, job.run);
    step = job.first + runs * job.pitch + along;
    end_after(job.run - along);
  }
  for (int axis = last; axis > 0; --axis) {
    const std::int64_t index = divide(step, walk.sizes[axis]);
    line.offset += index * walk.strides[axis];
    line.position += index * walk.position_strides[axis];
    if (axis == last) end_after(walk.sizes[axis] - index);
  }
  line.offset += step * walk.strides[0];
  line.position += step * walk.position_strides[0];
  return line;
}

OPDIFF_PORTABLE void run_any_line(const Job& job, const Line& line, Findings& findings) {
  const int width = byte_width(job.dtype);
  if (width == 8) return run_line<std::uint64_t>(job, job.kind, job.dtype, line, findings);
  if (width == 4) return run_line<std::uint32_t>(job, job.kind, job.dtype, line, findings);
  if (width == 2) return run_line<std::uint16_t>(job, job.kind, job.dtype, line, findings);
  run_line<std::uint8_t>(job, job.kind, job.dtype, line, findings);
}

}  // namespace detail

/// Does the part of a job from `begin` up to `end`, both counted from its first step.
OPDIFF_PORTABLE void run_part(const Job& job, std::int64_t begin, std::int64_t end, Findings& findings) {
  while (begin < end) {
    const detail::Line line = detail::line_at(job, begin, end);
    detail::run_any_line(job, line, findings);
    begin += line.length;
  }
}

}  // namespace opdiff
