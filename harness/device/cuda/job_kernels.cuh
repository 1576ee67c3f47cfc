// The passes of job.hpp as kernels.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <type_traits>

#include "harness/device/job.hpp"

namespace opdiff {
namespace {

constexpr int kBlockSize = 256;
/// The most that a thread can load at once.
using Pack = uint4;
constexpr int kPacksInFlight = 4;

__device__ inline std::int64_t thread_number() { return std::int64_t{blockIdx.x} * kBlockSize + threadIdx.x; }
__device__ inline std::int64_t thread_count() { return std::int64_t{gridDim.x} * kBlockSize; }

/// Every thread must call it.
__device__ inline void hand_in(Job::Kind kind, const Findings& found, Findings* total) {
  using Unsigned = unsigned long long;
  if (total == nullptr) return;
  if (kind == Job::Kind::checksum || kind == Job::Kind::write_values) {
    auto sum = static_cast<Unsigned>(found.checksum);
    for (int lanes = warpSize / 2; lanes > 0; lanes /= 2) sum += __shfl_down_sync(0xFFFFFFFFU, sum, lanes);
    if (threadIdx.x % warpSize == 0 && sum != 0) atomicAdd(reinterpret_cast<Unsigned*>(&total->checksum), sum);
  } else if (found.count != 0) {
    atomicAdd(reinterpret_cast<Unsigned*>(&total->count), static_cast<Unsigned>(found.count));
    atomicMin(reinterpret_cast<long long*>(&total->lowest), static_cast<long long>(found.lowest));
    atomicMax(reinterpret_cast<long long*>(&total->highest), static_cast<long long>(found.highest));
  }
}

/// Any job, a step at a time. Making a value takes far longer than storing it, so fills come here too. The dtypes of
/// one byte share a kernel, which takes the dtype from the job.
template <class Word, DType Type>
__global__ void run_steps(const Job job, Findings* total) {
  Findings found;
  const auto run = [&](Job::Kind kind, auto line_at) {
    for (std::int64_t step = thread_number(); step < job.count; step += thread_count()) {
      detail::Line line = line_at(step);
      line.length = 1;
      detail::run_line<Word>(job, kind, sizeof(Word) == 1 ? job.dtype : Type, line, found);
    }
  };
  if (job.kind == Job::Kind::write_values && job.walk.rank == 1) {
    run(Job::Kind::write_values, [&](std::int64_t step) {
      const std::int64_t index = job.first + step;
      return detail::Line{index * job.walk.strides[0], 0, index * job.walk.position_strides[0], 0, 1, step};
    });
  } else {
    run(job.kind, [&](std::int64_t step) { return detail::line_at(job, step, step + 1); });
  }
  hand_in(job.kind, found, total);
}

template <class Word>
struct Words {
  static constexpr int kCount = sizeof(Pack) / sizeof(Word);
  Word at[kCount];
};

template <class Word>
__device__ Pack pack_of(Word word) {
  const std::uint64_t wide = word * (~std::uint64_t{0} / static_cast<Word>(-1));
  const auto low = static_cast<unsigned>(wide);
  const auto high = static_cast<unsigned>(wide >> 32);
  return {low, high, low, high};
}

/// Returns false where the portable code must do these steps, as it must to say where a finding is.
template <class Word, Job::Kind Kind>
__device__ bool settle(const Job& job, std::int64_t begin, Pack pack, Pack pattern, Findings& found) {
  constexpr int kCount = Words<Word>::kCount;
  const auto words = same_bits<Words<Word>>(pack);
  if constexpr (Kind == Job::Kind::find_strays) {
    return ((pack.x ^ pattern.x) | (pack.y ^ pattern.y) | (pack.z ^ pattern.z) | (pack.w ^ pattern.w)) == 0;
  } else if constexpr (Kind == Job::Kind::find_pattern) {
    bool any = false;
    for (const Word word : words.at) any |= word == static_cast<Word>(job.pattern);
    return !any;
  } else {
    const std::int64_t stride = job.walk.position_strides[0];
    const detail::Line line = job.walk.rank == 1 ? detail::Line{0, 1, (job.first + begin) * stride, stride, kCount, 0}
                                                 : detail::line_at(job, begin, begin + kCount);
    if (line.length < kCount) return false;
    using Sum = std::conditional_t<sizeof(Word) < 4, std::uint32_t, std::uint64_t>;
    Sum sum = 0;
    Sum by_step = 0;
    for (int i = kCount - 1; i >= 0; --i) {
      by_step += sum;
      sum += static_cast<Sum>(detail::folded(words.at[i]));
    }
    found.checksum += detail::checksum_of_line(sum, by_step, line);
    return true;
  }
}

/// A job that paints or scans steps which lie side by side in memory.
template <class Word, Job::Kind Kind>
__global__ void run_packs(const Job job, Findings* total) {
  constexpr int kCount = Words<Word>::kCount;
  Word* const words = static_cast<Word*>(job.data) + job.first;
  const std::int64_t unaligned = (0 - reinterpret_cast<std::uintptr_t>(words)) % sizeof(Pack) / sizeof(Word);
  const std::int64_t head = unaligned < job.count ? unaligned : job.count;
  const std::int64_t count = (job.count - head) / kCount;
  Pack* const packs = reinterpret_cast<Pack*>(words + head);
  const Pack pattern = pack_of(static_cast<Word>(job.pattern));
  Findings found;
  const auto run_step = [&](std::int64_t step) {
    detail::Line line = detail::line_at(job, step, step + 1);
    line.length = 1;
    detail::run_line<Word>(job, Kind, job.dtype, line, found);
  };

  for (std::int64_t first = std::int64_t{blockIdx.x} * kBlockSize * kPacksInFlight + threadIdx.x; first < count;
       first += thread_count() * kPacksInFlight) {
    Pack held[kPacksInFlight] = {};
#pragma unroll
    for (int i = 0; i < kPacksInFlight; ++i) {
      if (first + i * kBlockSize >= count) continue;
      if constexpr (Kind == Job::Kind::paint) {
        packs[first + i * kBlockSize] = pattern;
      } else {
        held[i] = packs[first + i * kBlockSize];
      }
    }
    if constexpr (Kind != Job::Kind::paint) {
      unsigned unsettled = 0;
#pragma unroll
      for (int i = 0; i < kPacksInFlight; ++i) {
        const std::int64_t pack = first + i * kBlockSize;
        if (pack < count && !settle<Word, Kind>(job, head + pack * kCount, held[i], pattern, found))
          unsettled |= 1 << i;
      }
#pragma unroll 1
      for (std::int64_t pack = first; unsettled != 0; unsettled >>= 1, pack += kBlockSize) {
#pragma unroll 1
        for (int i = 0; (unsettled & 1) != 0 && i < kCount; ++i) run_step(head + pack * kCount + i);
      }
    }
  }
  // The steps before the first pack, and after the last.
  const std::int64_t loose = thread_number() + (thread_number() < head ? 0 : count * kCount);
  if (loose < job.count) run_step(loose);
  hand_in(Kind, found, total);
}

struct JobKernel {
  void (*function)(Job, Findings*);
  std::int64_t steps_a_block;
};

inline bool is_gapless(const Walk& walk) {
  std::int64_t stride = 1;
  for (int axis = walk.rank - 1; axis >= 0; stride *= walk.sizes[axis--]) {
    if (walk.strides[axis] != stride) return false;
  }
  return true;
}

template <class Word, DType Type>
JobKernel kernel_of_type(const Job& job) {
  constexpr std::int64_t kSteps = kBlockSize * kPacksInFlight * Words<Word>::kCount;
  if (is_gapless(job.walk)) {
    if (job.kind == Job::Kind::paint) return {run_packs<Word, Job::Kind::paint>, kSteps};
    if (job.kind == Job::Kind::find_pattern) return {run_packs<Word, Job::Kind::find_pattern>, kSteps};
    if (job.kind == Job::Kind::find_strays) return {run_packs<Word, Job::Kind::find_strays>, kSteps};
    if (job.kind == Job::Kind::checksum) return {run_packs<Word, Job::Kind::checksum>, kSteps};
  }
  return {run_steps<Word, Type>, kBlockSize};
}

template <int Width>
using WordOfWidth = std::conditional_t<
    Width == 8, std::uint64_t,
    std::conditional_t<Width == 4, std::uint32_t, std::conditional_t<Width == 2, std::uint16_t, std::uint8_t>>>;

inline JobKernel kernel_for(const Job& job) {
  switch (job.dtype) {
#define OPDIFF_ROW(id, name, long_name, spellings, kind, bits, ...) \
  case DType::id:                                                   \
    return kernel_of_type < WordOfWidth<(bits) / 8>, (bits) <= 8 ? DType::boolean : DType::id > (job);
    OPDIFF_DTYPES(OPDIFF_ROW)
#undef OPDIFF_ROW
  }
  throw std::logic_error("no kernel for this dtype");
}

}  // namespace
}  // namespace opdiff
