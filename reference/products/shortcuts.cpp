#include "reference/products/shortcuts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace opdiff {
namespace {

// Of a tensor core's FP8 step on Ada and Hopper, from Khattak and Mikaitis (doi 10.1145/3830409).
constexpr double kLastFractionBit = 0x1p-13;
constexpr double kFewestTermsInStep = 16;
// What CUTLASS and DeepGEMM add up before they move the sum to f32.
constexpr std::size_t kPromotedEvery = 128;
// Errors that are each at most a known size rarely come to this many roots of the sum of those sizes' squares.
constexpr double kRootsInBound = 3;

struct Tallied {
  double sum = 0;
  double lowest = 0;
  double highest = 0;
  double squares = 0;
  double magnitudes = 0;

  void add(double term) {
    sum += term;
    lowest = std::min(lowest, sum);
    highest = std::max(highest, sum);
    squares += term * term;
    magnitudes += std::abs(term);
  }
  // The most that any run of neighbouring terms comes to.
  double range() const { return highest - lowest; }
};

double statistical(double leaning, double squares, double worst) {
  return current_arithmetic.worst_case ? worst : std::min(worst, leaning + kRootsInBound * std::sqrt(squares));
}

}  // namespace

bool ShortAccumulator::takes(DType left, DType right) {
  return std::ranges::all_of(std::array{left, right},
                             [](DType type) { return is_narrow_float(type) && !is_packed(type); });
}

void ShortAccumulator::record(double left, double right, double scale) {
  const double aligned_as =
      std::max(std::abs(left), format_of(left_).smallest) * std::max(std::abs(right), format_of(right_).smallest);
  terms_.push_back({left * right, left * right == 0 ? 0 : aligned_as, scale});
}

double ShortAccumulator::error() const {
  // A sum with such a term is not finite, or not checked.
  if (!std::ranges::all_of(terms_, [](const Term& term) { return std::isfinite(term.product * term.scale); })) return 0;
  const double promoted = error_in_chains_of(kPromotedEvery);
  if (!current_arithmetic.allows(kFp8Accumulate) || terms_.size() <= kPromotedEvery) return promoted;
  return std::max(promoted, error_in_chains_of(terms_.size()));
}

double ShortAccumulator::error_in_chains_of(std::size_t length) const {
  // What the terms lose where the accumulator is at its largest, and where it is a half, a quarter and an eighth of it.
  std::array<Tallied, 4> losses;
  double worst = 0;
  for (std::size_t first = 0; first < terms_.size(); first += length) {
    const std::span chain = std::span(terms_).subspan(first, std::min(length, terms_.size() - first));
    Tallied sums;
    double largest = 0;
    for (const Term& term : chain) {
      sums.add(term.product * term.scale);
      largest = std::max(largest, term.aligned_as * std::abs(term.scale));
    }
    largest = std::max(largest, sums.range());  // Split-K starts a chain anywhere.

    double largest_unit = 0;
    for (const Term& term : chain) {
      if (term.product * term.scale == 0) continue;
      double unit = binade_of(largest / std::abs(term.scale)) * kLastFractionBit;
      largest_unit = std::max(largest_unit, unit * std::abs(term.scale));
      double units = term.product / unit;
      for (Tallied& lost : losses) {
        lost.add((units - static_cast<double>(static_cast<std::int64_t>(units))) * unit * term.scale);
        unit /= 2;
        units *= 2;
      }
    }
    // The accumulator is cut too, in a step that raises its exponent. A random walk has about the root of its steps.
    const double steps = std::ceil(static_cast<double>(chain.size()) / kFewestTermsInStep);
    for (Tallied& lost : losses) lost.add(std::copysign(largest_unit * std::sqrt(steps), sums.sum));
    worst += largest_unit * steps;
  }
  const double leaning = std::ranges::max(losses, {}, &Tallied::range).range();
  return statistical(leaning, losses[0].squares, worst + losses[0].magnitudes);
}

double RoundedActivations::error() const {
  // ggml's GPU kernels multiply the rounded activations by the codes, but the zero point by the true ones.
  constexpr std::size_t kGgmlBlock = 32;
  if (!std::ranges::all_of(terms_, [](const Term& term) { return std::isfinite(term.activation); })) return HUGE_VAL;
  return std::max(error_in_blocks_of(terms_.size(), &Term::weight),
                  error_in_blocks_of(kGgmlBlock, &Term::without_zero_point));
}

double RoundedActivations::error_in_blocks_of(std::size_t length, double Term::*factor) const {
  // A block's step is its largest value over 127, and may itself be kept in 16 bits.
  constexpr double kHalfStep = 0.5 / 127;
  constexpr double kStepRoundoff = 0x1p-11;
  Tallied errors;
  for (std::size_t first = 0; first < terms_.size(); first += length) {
    const std::span block = std::span(terms_).subspan(first, std::min(length, terms_.size() - first));
    double largest = 0;
    for (const Term& term : block) largest = std::max(largest, std::abs(term.activation));
    for (const Term& term : block) {
      const double size = std::abs(term.activation);
      const double error = std::min(size, largest * kHalfStep) + size * kStepRoundoff;
      errors.add(std::copysign(error, term.activation) * term.*factor);
    }
  }
  // Equal activations round alike, so the errors may all follow their terms' signs.
  return statistical(std::abs(errors.sum), errors.squares, errors.magnitudes);
}

}  // namespace opdiff
