#include "harness/compare/diagnosis.hpp"

#include <fmt/format.h>

#include <bit>

#include "harness/compare/boundary_tracer.hpp"
#include "harness/compare/place.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

using Clause = std::optional<Diagnosis>;

// The highest boundary that all wrong elements are beyond, and most that are beyond it are wrong.
std::optional<Boundary> boundary_of(const Pattern& pattern, DType dtype, const Pattern::Beyond* counts) {
  for (int b = 3; b >= 0; --b) {
    const bool divides = counts[b].wrong == pattern.wrong && counts[b].checked < pattern.checked;
    if (divides && 4 * counts[b].wrong >= counts[b].checked) return boundaries_of(dtype)[b];
  }
  return std::nullopt;
}

Clause by_boundary(const Problem& problem, const Pattern& pattern) {
  const std::vector<const Operand*> inputs = large_inputs(problem);
  std::int64_t fewest = INT64_MAX;
  Clause best;
  const auto consider = [&](DType dtype, const Pattern::Beyond* counts, const std::string& subject) {
    const auto boundary = boundary_of(pattern, dtype, counts);
    if (!boundary) return;
    const std::int64_t beyond = counts[std::bit_width(boundaries_crossed(dtype, boundary->elements)) - 1].checked;
    if (beyond >= fewest) return;  // The one that sets the fewest right elements apart with the wrong ones.
    fewest = beyond;
    best = {fmt::format("{} at or past {}", subject, boundary->name), fmt::format("past {}", boundary->name)};
  };
  consider(pattern.output.dtype, pattern.output_beyond.data(), "all");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    consider(inputs[i]->dtype, &pattern.input_beyond[4 * i], "all reading " + in_quotes(inputs[i]->name));
  }
  return best;
}

// The number with the fewest digits in a range.
double simplest_in(const Range& range) {
  const double middle = (range.low + range.high) / 2;
  for (int digits = 1; digits < 17; ++digits) {
    const double rounded = std::strtod(fmt::format("{:.{}g}", middle, digits).c_str(), nullptr);
    if (range.low <= rounded && rounded <= range.high) return rounded;
  }
  return middle;
}

bool fits(const Pattern& pattern, const Range& range) {
  // Errors that are small beside the rounding fit many a constant, and then leave most elements passing.
  return pattern.wrong >= 4 && 10 * pattern.wrong >= 9 * (pattern.checked - pattern.expected_zeros) &&
         range.low <= range.high && std::isfinite(range.high - range.low);
}

bool is_off_by_factor(const Pattern& pattern) {
  return fits(pattern, pattern.factor) && (pattern.factor.low > 1 || pattern.factor.high < 1);
}

bool is_truncated(const Pattern& pattern) {
  return pattern.truncated == pattern.wrong && is_telling(0.5, pattern.wrong);
}

// Rounding gives zero only by underflow or by cancellation, and those leave the largest values alone.
bool is_zeroed(const Pattern& pattern) {
  return pattern.zeros == pattern.wrong && pattern.largest_zeroed >= pattern.sizes.high / 2 &&
         pattern.largest_zeroed >= format_of(pattern.output.dtype).smallest;
}

// By more than a constant that was rounded to 16 bits. Where all values are alike, any error is a factor.
bool is_scaled(const Pattern& pattern) {
  constexpr double kRoundedFactor = 0.01;
  return is_off_by_factor(pattern) && pattern.sizes.high > 2 * pattern.sizes.low &&
         (pattern.factor.low > 1 + kRoundedFactor || pattern.factor.high < 1 - kRoundedFactor);
}

// A shortcut bears on every element. It may show in a few alone, but then not by much.
bool is_spoilt_in_one_place(const Pattern& pattern) {
  constexpr double kSeveral = 4;
  const DType dtype = pattern.output.dtype;
  const Element& worst = pattern.worst.at(0);
  const double error = std::abs(worst.actual - worst.expected.value);
  const bool is_slight =
      worst.expected.is_finite() && (error <= kSeveral * limit_of(worst.expected, dtype) ||
                                     pattern.error_of_wrong() <= kSeveral * format_of(dtype).roundoff);
  if (is_slight || pattern.checked < 64 || 2 * pattern.wrong > pattern.checked - pattern.expected_zeros) return false;
  return fills_a_place(pattern);
}

Clause by_value(const Pattern& pattern, const Explanations& explanations) {
  const auto plain = [](const char* text) { return Diagnosis{text, text}; };
  if (explanations.transposed) return plain("right with the last two axes transposed");
  if (pattern.nans == pattern.wrong) return plain("NaN where the reference has none");
  if (pattern.lost_non_finite == pattern.wrong) return plain("finite where the reference is NaN or infinite");
  if (pattern.infinities == pattern.wrong) return plain("infinite where the reference is not");
  if (pattern.zeros == pattern.wrong) return plain("zero where the reference is not");
  if (is_truncated(pattern)) return plain("short by at most one ulp, as if truncated instead of rounded");
  if (is_off_by_factor(pattern)) {
    return Diagnosis{fmt::format("off by a constant factor of {}", simplest_in(pattern.factor)), "a constant factor"};
  }
  if (fits(pattern, pattern.offset) && (pattern.offset.low > 0 || pattern.offset.high < 0)) {
    return Diagnosis{fmt::format("off by a constant offset of {}", simplest_in(pattern.offset)), "a constant offset"};
  }
  return std::nullopt;
}

Clause by_shortcut(const Explanations& explanations) {
  if (explanations.shortcut == 0) return std::nullopt;
  const std::string name = allowance_names(explanations.shortcut).at(0);
  if (explanations.shortcut_is_weak) {
    return Diagnosis{fmt::format("within the bounds of `{}`, but those are too wide here to prove much", name), ""};
  }
  const std::string consistent =
      fmt::format("consistent with {}", kAllowances.at(std::countr_zero(explanations.shortcut)).meaning);
  return Diagnosis{consistent, consistent};
}

std::string worst_element(const Pattern& pattern) {
  const Element& worst = pattern.worst.at(0);
  const int digits = pattern.output.dtype == DType::f64 || !is_any_float(pattern.output.dtype) ? 17 : 9;
  const double limit = limit_of(worst.expected, pattern.output.dtype);
  const std::string bound = limit > 0 ? fmt::format(" +/- {:.2g}", limit) : "";
  return fmt::format("{}{} is {:.{}g} for {:.{}g}{}", pattern.wrong == 1 ? "" : "at worst, ",
                     to_string(unravel(worst.position, pattern.output.shape)), worst.actual, digits,
                     worst.expected.value, digits, bound);
}

}  // namespace

bool looks_like_rounding(const Pattern& pattern) {
  if (!is_float(pattern.output.dtype)) return true;
  return !is_zeroed(pattern) && !is_truncated(pattern) && !is_scaled(pattern) && !is_spoilt_in_one_place(pattern);
}

Diagnosis diagnose(const Problem& problem, const Pattern& pattern, const Explanations& explanations) {
  const bool sampled = pattern.checked < element_count(pattern.output.shape);
  std::string sentence =
      fmt::format("{} of {} {}element{} of {} {} wrong", pattern.wrong, pattern.checked, sampled ? "checked " : "",
                  pattern.checked == 1 ? "" : "s", in_quotes(pattern.output.name), pattern.wrong == 1 ? "is" : "are");
  Clause place = by_boundary(problem, pattern);
  const bool at_boundary = place.has_value();
  if (!place && !explanations.transposed) place = by_place(pattern);
  const Clause value = by_value(pattern, explanations);
  const Clause shortcut = by_shortcut(explanations);

  std::string cause;
  for (const Clause& clause : {place, value, shortcut}) {
    if (!clause) continue;
    if (!clause->sentence.empty()) sentence += ", " + clause->sentence;
    if (!clause->cause.empty() && (cause.empty() || !at_boundary)) cause = clause->cause;
  }
  return {fmt::format("{} ({})", sentence, worst_element(pattern)),
          fmt::format("{}: {}", pattern.output.name, cause.empty() ? "wrong values" : cause)};
}

}  // namespace opdiff
