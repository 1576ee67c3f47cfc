#include "harness/compare/tally.hpp"

#include <algorithm>

#include "harness/numerics/fill.hpp"

namespace opdiff {
namespace {

constexpr std::int64_t kSizesKept = 2048;

// With equal_nan, and against the exact value: the best that a user could give it.
bool is_close(const Element& element, double tolerance) {
  const double expected = element.expected.value;
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(element.actual) : element.actual == expected;
  return std::abs(element.actual - expected) <= tolerance * (1 + std::abs(expected));
}

}  // namespace

Tally::Tally(DType output, std::int64_t planned)
    : output_(output), kept_below_(UINT64_MAX / std::max<std::int64_t>(planned / kSizesKept, 1)) {}

void Tally::add(std::span<const Element> elements) {
  for (const Element& element : elements) {
    if (!element.is_checked()) {
      ++undecidable;
      continue;
    }
    ++checked;
    if (element.is_wrong()) {
      ++wrong;
      const double error = std::abs(element.actual - element.expected.value);
      not_finite += std::isfinite(error) ? 0 : 1;
      if (std::isfinite(error)) largest_error = std::max(largest_error, error);
    }
    if (!tells_from_zeros) compare_with_zero(element.expected);
    most_used = std::max(most_used, element.used);
    for (std::size_t i = kPeerTolerances.size(); i-- > 0 && !is_close(element, kPeerTolerances[i]);) {
      allclose_fails[i] = true;
    }
    if (random_bits(0, element.position) <= kept_below_) add_size(element.expected);
  }
}

void Tally::compare_with_zero(const Num& expected) {
  tells_from_zeros = !(bound_used(expected, 0, output_) <= 1);
  // What is left of terms that cancel exactly is the reference's own rounding, which is further below the bound.
  constexpr double kSpeck = 0x1p-10;
  const double size = std::abs(expected.value);
  if (size > kSpeck * expected.bound && is_float(output_) && size > format_of(output_).subnormal) {
    largest_hidden = std::max(largest_hidden, size);
  }
}

void Tally::add_size(const Num& expected) {
  if (expected.is_finite()) sizes_.push_back({std::abs(expected.value), expected.bound});
}

void Tally::merge_sizes(const Tally& other) { sizes_.insert(sizes_.end(), other.sizes_.begin(), other.sizes_.end()); }

void Tally::merge(const Tally& other) {
  checked += other.checked;
  undecidable += other.undecidable;
  wrong += other.wrong;
  not_finite += other.not_finite;
  largest_error = std::max(largest_error, other.largest_error);
  tells_from_zeros = tells_from_zeros || other.tells_from_zeros;
  largest_hidden = std::max(largest_hidden, other.largest_hidden);
  most_used = std::max(most_used, other.most_used);
  for (std::size_t i = 0; i < allclose_fails.size(); ++i) allclose_fails[i] |= other.allclose_fails[i];
  merge_sizes(other);
}

long double Tally::rms() const {
  long double squares = 0;
  for (const Size& size : sizes_) squares += static_cast<long double>(size.value) * size.value;
  // An output of zeros still has the bounds that underflow brings.
  return std::max(std::sqrt(squares / sizes_.size()), 1e-30L);
}

double Tally::looseness() const {
  if (sizes_.empty()) return 0;
  std::vector<Size> sizes = sizes_;
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle, {}, &Size::bound);
  return static_cast<double>(middle->bound / rms());
}

bool Tally::is_looser_than(double share) const {
  if (sizes_.empty()) return false;
  const auto limit = static_cast<double>(share * rms());
  return 2 * std::ranges::count_if(sizes_, [&](const Size& size) { return size.bound > limit; }) >= std::ssize(sizes_);
}

}  // namespace opdiff
