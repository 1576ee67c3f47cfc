#include "harness/compare/screened_check.hpp"

#include <mutex>
#include <set>

#include "harness/compare/record.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/parallel.hpp"
#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

// A screen passes an element only within this share of its bound. The rest covers the screen's own rounding, which is
// under a thousandth of it.
constexpr double kSure = 0.95;
// What the reference may spend on the doubts, in terms, beyond what checking the whole output would be allowed.
constexpr double kMostForDoubts = 8 * kCheckedWhole;
// A screen's bounds may be a few times too low, so it judges only cases this far from being weak.
constexpr double kClearlyTight = 0.04;
constexpr double kClearlyWrong = 4;
constexpr std::int64_t kSizesKept = 256;
constexpr std::int64_t kMostWrongSlices = 1024;
constexpr int kWord = 64;

struct Marks {
  std::uint64_t above;  // A bit for each element that may use more than the share, or is not known.
  std::uint64_t loose;  // Bit i is set if `allclose` at the ith peer tolerance fails.
};

// A vector form of `bound_used`, which may mark too much but never too little.
OPDIFF_VECTORIZED Marks mark(const double* values, const double* bounds, const double* actual, std::uint64_t count,
                             FloatFormat format, double share) {
  std::uint64_t above = 0;
  std::uint64_t loose = 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    const double size = std::abs(values[i]);
    const double error = std::abs(actual[i] - values[i]);
    const double half_ulp = binade_of(std::max(std::min(size, format.largest), format.smallest)) * format.roundoff;
    const double room = bounds[i] > 0 ? half_ulp + share * bounds[i] : 0;
    above |= static_cast<std::uint64_t>(!(error <= room)) << i;
    for (std::size_t peer = 0; peer < kPeerTolerances.size(); ++peer) {
      loose |= static_cast<std::uint64_t>(error > kPeerTolerances[peer] * (1 + size)) << peer;
    }
  }
  return {above, loose};
}

class ScreenedCheck {
 public:
  ScreenedCheck(const Evaluation& evaluation, const Screen& screen)
      : evaluation_(evaluation),
        output_(evaluation.output),
        screen_(screen),
        elements_(element_count(output_.shape)),
        most_doubts_(std::clamp<std::int64_t>(elements_ / 16, 1 << 13, 1 << 22)),
        record_(evaluation) {}

  ScreenedResult run() {
    parallel_tasks(screen_.tiles, core_count(), [&](std::int64_t tile) { return check_tile(tile); });
    const Sample doubtful = doubtful_slices();
    if (std::ssize(doubts_) > most_doubts_ || doubtful.cost() > kMostForDoubts) {
      if (doubtful.slice_cost > kMostForDoubts) return {};
      return {.suspect_slices = {doubtful.slice(0)}};
    }
    // A screen that left elements out would let them pass unseen.
    require(covered_ == elements_, "its screen gave {} elements of \"{}\" for {}", covered_, output_.name, elements_);
    ScreenedResult result{.screened = elements_ - std::ssize(doubts_)};
    Tally tally = judge_doubts(doubtful, result.suspect_slices);
    if (tally.wrong > 0 || tally.is_looser_than(kClearlyTight) || sizes_.is_looser_than(kClearlyTight)) return result;
    // Whether zeros would pass too is then for the reference to say.
    if (has_values_ && !tells_from_zeros_ && !tally.tells_from_zeros) return result;
    tally.tells_from_zeros = tally.tells_from_zeros || tells_from_zeros_;
    record_.settle(core_count());
    tally.checked += result.screened;
    tally.most_used = std::max(tally.most_used, record_.share());
    for (std::size_t peer = 0; peer < kPeerTolerances.size(); ++peer) {
      tally.allclose_fails[peer] |= (loose_ >> peer & 1) != 0;
    }
    tally.merge_sizes(sizes_);
    result.tally = std::move(tally);
    return result;
  }

 private:
  bool check_tile(std::int64_t number) {
    throw_if_interrupted();
    const ArithmeticScope scope(evaluation_.arithmetic);
    const Estimates estimates = screen_.estimate(number);
    const Tile& tile = estimates.tile;
    const auto actual = scratch<double>(tile.size());
    evaluation_.reader->read_tile(output_, tile, actual.get());
    std::vector<std::int64_t> doubts;
    std::uint64_t loose = 0;
    for (std::int64_t start = 0; start < tile.size(); start += kWord) {
      const Marks marks =
          mark(&estimates.values[start], &estimates.bounds[start], &actual[start],
               std::min<std::int64_t>(kWord, tile.size() - start), format_of(output_.dtype), record_.share());
      loose |= marks.loose;
      for (std::uint64_t left = marks.above; left != 0; left &= left - 1) {
        const std::int64_t slot = start + __builtin_ctzll(left);
        if (!passes(estimates, slot, actual[slot])) doubts.push_back(tile.position(slot));
      }
    }
    if (!tells_from_zeros_) compare_with_zeros(estimates);
    const std::scoped_lock lock(mutex_);
    note_sizes(estimates);
    covered_ += tile.size();
    loose_ |= loose;
    doubts_.insert(doubts_.end(), doubts.begin(), doubts.end());
    return std::ssize(doubts_) <= most_doubts_;
  }

  bool passes(const Estimates& estimates, std::int64_t slot, double actual) {
    if (!std::isfinite(estimates.values[slot]) || !std::isfinite(actual)) return false;
    const double used = bound_used(Num::within(estimates.values[slot], estimates.bounds[slot]), actual, output_.dtype);
    if (!(used <= kSure)) return false;
    // The reference confirms a share only where it can compute the element alone.
    if (screen_.tight || !output_.slicing.spanned.empty()) {
      record_.raise(used);
    } else {
      record_.claim({used, estimates.tile.position(slot), actual});
    }
    return true;
  }

  void compare_with_zeros(const Estimates& estimates) {
    for (std::int64_t slot = 0; slot < estimates.tile.size(); ++slot) {
      const double value = estimates.values[slot];
      if (value == 0 || !std::isfinite(value)) continue;
      has_values_ = true;
      if (bound_used(Num::within(value, estimates.bounds[slot]), 0, output_.dtype) <= kClearlyWrong) continue;
      tells_from_zeros_ = true;
      return;
    }
  }

  void note_sizes(const Estimates& estimates) {
    const std::int64_t spacing = std::max<std::int64_t>(elements_ / kSizesKept, 1);
    for (std::int64_t start = 0; start < estimates.tile.size(); start += spacing) {
      const auto slot = start + static_cast<std::int64_t>(random_bits(estimates.tile.first, start) >> 33) % spacing;
      if (slot < estimates.tile.size()) sizes_.add_size(Num::within(estimates.values[slot], estimates.bounds[slot]));
    }
  }

  std::int64_t slice_of(std::int64_t position) const {
    Dims index = unravel(position, output_.shape);
    for (const int axis : output_.slicing.spanned) index[axis] = 0;
    return ravel(index, output_.grid());
  }

  Sample doubtful_slices() {
    std::ranges::sort(doubts_);
    std::vector<std::int64_t> slices;
    for (const std::int64_t position : doubts_) slices.push_back(slice_of(position));
    return evaluation_.sample.of_only(std::move(slices));
  }

  Tally judge_doubts(const Sample& sample, std::vector<std::int64_t>& wrong_slices) {
    Tally tally(output_.dtype, elements_);
    std::set<std::int64_t> wrong;
    evaluate({evaluation_.problem, output_, sample, evaluation_.arithmetic, evaluation_.reader},
             [&](std::span<const Element> elements) {
               const std::scoped_lock lock(mutex_);
               for (const Element& element : elements) {
                 if (element.is_wrong()) wrong.insert(slice_of(element.position));
                 if (std::ssize(wrong) > kMostWrongSlices) wrong.erase(std::prev(wrong.end()));
                 if (element.is_wrong() || std::ranges::binary_search(doubts_, element.position)) {
                   tally.add({&element, 1});
                 }
               }
               return true;
             });
    wrong_slices.assign(wrong.begin(), wrong.end());
    return tally;
  }

  const Evaluation& evaluation_;
  const Output& output_;
  const Screen& screen_;
  const std::int64_t elements_;
  const std::int64_t most_doubts_;
  Record record_;

  std::atomic<bool> has_values_ = false;  // That are not 0.
  std::atomic<bool> tells_from_zeros_ = false;

  std::mutex mutex_;
  std::int64_t covered_ = 0;
  std::uint64_t loose_ = 0;
  std::vector<std::int64_t> doubts_;  // Positions.
  Tally sizes_{output_.dtype, 0};
};

}  // namespace

Screen screen_for(const Output& output, const Arithmetic& arithmetic) {
  const bool known_rules = !arithmetic.extended() && !arithmetic.worst_case && arithmetic.repeats == 1 &&
                           output.dtype == arithmetic.storage &&
                           !arithmetic.allows(~(kTf32 | kHalfOperands | kHalfIntermediates));
  if (!output.slicing.screen || !known_rules || element_count(output.shape) == 0) return {};
  const ArithmeticScope scope(arithmetic);
  return output.slicing.screen();
}

ScreenedResult check_with_screen(const Evaluation& evaluation, const Screen& screen) {
  return ScreenedCheck(evaluation, screen).run();
}

}  // namespace opdiff
