#include "harness/device/host_jobs.hpp"

#include <algorithm>

#include "harness/numerics/bulk.hpp"
#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

using detail::Line;

// So that what is written is summed before it leaves the cache.
constexpr std::int64_t kLongestLine = 1 << 13;
// Of a checksum's lanes. The running sums of this many 16-bit words add up to less than 2^32.
constexpr std::int64_t kMostRounds = 256;

template <class Word>
OPDIFF_VECTORIZED bool has_any(const Word* words, std::int64_t count, Word pattern, bool equal) {
  Word found = 0;
  for (std::int64_t i = 0; i < count; ++i) found |= static_cast<Word>((words[i] == pattern) == equal);
  return found != 0;
}

template <class Word>
OPDIFF_VECTORIZED void paint(Word* words, std::int64_t count, Word pattern) {
  std::fill_n(words, count, pattern);
}

// The sum of checksum_term. For words of up to 32 bits that is linear in the position, which saves the wide
// multiplications.
template <class Word>
OPDIFF_VECTORIZED std::uint64_t checksum(const Word* words, Line line) {
  std::uint64_t sum = 0;
  if constexpr (sizeof(Word) == 8) {
    for (std::int64_t i = 0; i < line.length; ++i, line.position += line.position_stride) {
      sum += detail::checksum_term(words[i], line.position);
    }
    return sum;
  } else {
    // As in Fletcher's checksum, a sum of running sums weighs each word by how many rounds are left.
    using Lane = std::conditional_t<sizeof(Word) == 4, std::uint64_t, std::uint32_t>;
    constexpr std::int64_t kLanes = kLongestLine / kMostRounds;
    Lane running[kLanes] = {};
    Lane weighed[kLanes] = {};
    const std::int64_t rounds = line.length / kLanes;
    for (std::int64_t round = 0; round < rounds; ++round) {
      for (std::int64_t lane = 0; lane < kLanes; ++lane) weighed[lane] += running[lane] += words[round * kLanes + lane];
    }
    std::uint64_t by_step = 0;
    for (std::int64_t lane = 0; rounds > 0 && lane < kLanes; ++lane) {
      sum += running[lane];
      by_step += std::uint64_t{running[lane]} * (rounds * kLanes + lane) - std::uint64_t{weighed[lane]} * kLanes;
    }
    for (std::int64_t i = rounds * kLanes; i < line.length; ++i) {
      sum += words[i];
      by_step += std::uint64_t{words[i]} * i;
    }
    return detail::checksum_of_line(sum, by_step, line);
  }
}

// Returns false where the portable code must do the line, as it must to say where a finding is.
template <class Word>
bool run_quickly(const Job& job, const Line& line, Findings& findings) {
  Word* const words = static_cast<Word*>(job.data) + line.offset;
  const auto pattern = static_cast<Word>(job.pattern);
  switch (job.kind) {
    case Job::Kind::paint:
      paint(words, line.length, pattern);
      return true;
    case Job::Kind::find_pattern:
    case Job::Kind::find_strays:
      return !has_any(words, line.length, pattern, job.kind == Job::Kind::find_pattern);
    case Job::Kind::write_values:
      if (job.dense != nullptr) return false;
      fill_bits({job.fill, job.dtype, job.key, line.position, line.position_stride, line.length}, words);
      [[fallthrough]];
    case Job::Kind::checksum:
      findings.checksum += checksum(words, line);
      return true;
    case Job::Kind::read:
      std::copy_n(words, line.length, static_cast<Word*>(job.dense) + line.slot);
      return true;
    default:
      return false;
  }
}

}  // namespace

void run_part_on_host(const Job& job, std::int64_t begin, std::int64_t end, Findings& findings) {
  while (begin < end) {
    const Line line = detail::line_at(job, begin, std::min(end, begin + kLongestLine));
    const int width = byte_width(job.dtype);
    const auto quickly = width == 8   ? run_quickly<std::uint64_t>
                         : width == 4 ? run_quickly<std::uint32_t>
                         : width == 2 ? run_quickly<std::uint16_t>
                                      : run_quickly<std::uint8_t>;
    if (line.stride != 1 || !quickly(job, line, findings)) detail::run_any_line(job, line, findings);
    begin += line.length;
  }
}

}  // namespace opdiff
