#include "reference/resampling/sample_axis.hpp"

namespace opdiff {
namespace {

// In pixels. Past this a bound covers so many of them that it proves nothing.
constexpr double kVaguest = 2;

// Folds x into the `span` pixels from `low`. The fold is continuous, so only its direction is ever in doubt.
void reflect(SampleAxis& axis, double low, std::int64_t span) {
  const Num distance = axis.x - low;
  axis.lost = !distance.is_finite();
  if (axis.lost) return;
  const long double folded = std::remainder(distance.precise(), 2.0L * span);
  const bool near_turn = std::min(std::abs(folded), span - std::abs(folded)) <= distance.bound;
  axis.may_rise = near_turn || folded > 0;
  axis.may_fall = near_turn || folded < 0;
  // Kernels measure back from the far end on the way down, and so round at the scale of the span.
  axis.x = span - (span - Num::within(std::abs(folded), distance.bound)) + low;
}

void clamp(SampleAxis& axis, std::int64_t size) {
  const Truth past_first = less(0, axis.x);
  const Truth before_last = less(axis.x, size - 1);
  axis.may_be_flat = past_first != Truth::yes || before_last != Truth::yes;
  if (past_first == Truth::no || before_last == Truth::no) axis.may_rise = axis.may_fall = false;
  axis.x = min(max(axis.x, 0), size - 1);
}

}  // namespace

SampleAxis SampleAxis::locate(const Num& coordinate, std::int64_t size, const SampleRule& rule) {
  // With the corners aligned, -1 and 1 are the centres of the outer pixels; otherwise they are their outer edges.
  const std::int64_t span = rule.align_corners ? size - 1 : size;
  const double low = rule.align_corners ? 0 : -0.5;
  SampleAxis axis{.nearest = rule.nearest, .x = (coordinate + 1) * span / 2, .scale = span / 2.0};
  if (low != 0) axis.x = axis.x + low;

  if (rule.padding == SampleRule::Padding::reflection && span > 0) reflect(axis, low, span);
  if (rule.padding != SampleRule::Padding::zeros) {
    clamp(axis, size);
  } else if (axis.x.is_finite() && (axis.x.upper() < -1 || axis.x.lower() > size)) {
    axis.x = -2.5;  // Every place this far out gives the same, and this one converts to an integer.
  }
  axis.lost = axis.lost || !axis.x.is_finite() || axis.x.bound > kVaguest;
  return axis;
}

SampleAxis::Range SampleAxis::pixels() const {
  const double reach = nearest ? 0.5 : 1;
  return {-floor_of(reach - x.lower()), floor_of(x.upper() + reach)};
}

Num SampleAxis::weight(std::int64_t pixel) const {
  if (nearest) return pixels().first == pixels().last ? Num(1) : either(0, 1);
  // Taking a nearby integer from x is exact.
  return max(1 - abs(Num::within(x.precise() - pixel, x.bound)), 0);
}

SampleAxis::Range SampleAxis::cells() const { return {floor_of(x.lower()), floor_of(x.upper())}; }

}  // namespace opdiff
