#include "harness/compare/find_reader.hpp"

#include <bit>

#include "harness/compare/boundary_tracer.hpp"

namespace opdiff {
namespace {

constexpr std::int64_t kFar = INT64_MAX;
// A long slice is judged by its first reads. That lands next to the right one, and the sample takes the neighbours.
constexpr std::int64_t kMostReads = 1 << 12;

// Distance in row-major position suits an output axis that stands for several of the input's. Distance by axis
// suits outputs that reorder the axes. The search uses one after the other.
enum class Measure { by_position, by_axis };

class Search : public ScopedObserver {
 public:
  Search(const Output& output, const Operand& input, const Dims& target)
      : output_(output),
        input_(input),
        grid_(output.grid()),
        position_(dot(target, input.value_strides)),
        target_(unravel(position_, input.shape)) {}

  // Padding reads nothing, so a search could start where no step leads anywhere. It starts from the best of several.
  Dims start() {
    constexpr std::int64_t kStarts = 16;
    Dims best = Dims::filled(grid_.rank(), 0);
    std::int64_t least = distance(best, Measure::by_position);
    for (std::int64_t i = 0; i < kStarts; ++i) {
      const Dims slice = unravel(static_cast<std::int64_t>(random_bits(0, i) % element_count(grid_)), grid_);
      move_if_nearer(best, least, slice, Measure::by_position);
    }
    return best;
  }

  // Steps along each axis, in ever shorter strides, for as long as that leads nearer.
  std::int64_t descend(Dims& slice, Measure measure) {
    constexpr int kMostRounds = 4;
    std::int64_t least = distance(slice, measure);
    std::int64_t before = kFar;
    for (int round = 0; round < kMostRounds && least != 0 && least < before; ++round) {
      before = least;
      for (int axis = 0; axis < grid_.rank(); ++axis) {
        auto step = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(grid_[axis] - 1)));
        for (; step > 0 && least != 0; step /= 2) {
          const Dims from = slice;
          move_if_nearer(slice, least, from.with(axis, std::min(from[axis] + step, grid_[axis] - 1)), measure);
          move_if_nearer(slice, least, from.with(axis, std::max<std::int64_t>(from[axis] - step, 0)), measure);
        }
      }
    }
    return least;
  }

  void read(const Operand& operand, std::int64_t position) override {
    if (&operand == &input_) nearest_ = std::min(nearest_, distance_to(position));
    if (nearest_ == 0 || ++reads_ > kMostReads) throw Enough();
  }

 private:
  struct Enough {};

  std::int64_t distance_to(std::int64_t position) const {
    if (measure_ == Measure::by_position) return std::abs(position - position_);
    const Dims index = unravel(position, input_.shape);
    std::int64_t total = 0;
    for (int axis = 0; axis < index.rank(); ++axis) total += std::abs(index[axis] - target_[axis]);
    return total;
  }

  std::int64_t distance(const Dims& slice, Measure measure) {
    measure_ = measure;
    nearest_ = kFar;
    reads_ = 0;
    std::vector<Expected> unused;
    Slice sink(output_.shape, unused, nullptr);
    try {
      output_.slicing.compute(slice, sink);
    } catch (const Enough&) {  // NOLINT(bugprone-empty-catch): it only ends the slice early.
    }
    return nearest_;
  }

  void move_if_nearer(Dims& slice, std::int64_t& least, const Dims& other, Measure measure) {
    const std::int64_t found = other == slice ? least : distance(other, measure);
    if (found >= least) return;
    least = found;
    slice = other;
  }

  const Output& output_;
  const Operand& input_;
  Dims grid_;
  std::int64_t position_;
  Dims target_;
  Measure measure_ = Measure::by_position;
  std::int64_t nearest_ = kFar;
  std::int64_t reads_ = 0;
};

}  // namespace

std::vector<Dims> find_readers(const Output& output, const Operand& input, const Dims& target) {
  Search search(output, input, target);
  Dims slice = search.start();
  const std::int64_t missed_by = search.descend(slice, Measure::by_position);
  if (missed_by == kFar) return {};
  std::vector<Dims> readers{slice};
  if (missed_by != 0) {
    search.descend(slice, Measure::by_axis);
    readers.push_back(slice);
  }
  return readers;
}

}  // namespace opdiff
