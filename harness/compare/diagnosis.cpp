#include "harness/compare/diagnosis.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "harness/compare/boundary_tracer.hpp"
#include "harness/system/text.hpp"

namespace opdiff {
namespace {

using Clause = std::optional<Diagnosis>;

// A pattern is named only if wrong elements that fell at random would be this unlikely to show it.
constexpr double kCoincidence = 1e-3;

bool is_telling(double share_of_places, std::int64_t wrong) {
  return std::pow(share_of_places, static_cast<double>(wrong)) < kCoincidence;
}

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

Diagnosis on_axis(const Dims& shape, int axis, std::int64_t low, std::int64_t high) {
  const int rank = shape.rank();
  const std::string noun = axis == rank - 1                     ? "column"
                           : rank > 2 && axis == 1 && rank != 3 ? "channel"
                           : axis == rank - 2                   ? "row"
                                                                : "";
  const bool last = high == shape[axis] - 1;
  const std::string of_axis = fmt::format("of axis {}", axis);
  if (low != high) {
    const std::string part = last ? "the tail" : low == 0 ? "the head" : "a stretch";
    return {fmt::format("in indices {} to {} {}", low, high, of_axis), fmt::format("{} {}", part, of_axis)};
  }
  if (noun.empty()) return {fmt::format("at index {} {}", low, of_axis), "one index " + of_axis};
  if (last) return {"in the last " + noun, "the last " + noun};
  return {fmt::format("in {} {}", noun, low), "one " + noun};
}

Clause by_place(const Pattern& pattern) {
  const Dims& shape = pattern.output.shape;
  if (pattern.wrong == pattern.checked) return std::nullopt;
  if (pattern.wrong == 1) return Diagnosis{"", "one element"};
  std::vector<std::string> places;
  std::string cause;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Range wrong = pattern.wrong_indices[axis];
    const Range checked = pattern.checked_indices[axis];
    const double share = (wrong.high - wrong.low + 1) / (checked.high - checked.low + 1);
    if (share > 0.9 || !is_telling(share, pattern.wrong)) continue;
    const Diagnosis place =
        on_axis(shape, axis, static_cast<std::int64_t>(wrong.low), static_cast<std::int64_t>(wrong.high));
    places.push_back(place.sentence);
    cause = place.cause;
  }
  if (pattern.last_right < pattern.first_wrong && places.size() != 1) {
    return Diagnosis{fmt::format("everything from {} on", to_string(unravel(pattern.first_wrong, shape))), "the tail"};
  }
  if (places.empty()) return std::nullopt;
  return Diagnosis{fmt::format("only {}", fmt::join(places, " and ")), cause};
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

Clause by_value(const Pattern& pattern, const Explanations& explanations) {
  const auto plain = [](const char* text) { return Diagnosis{text, text}; };
  if (explanations.transposed) return plain("right with the last two axes transposed");
  if (pattern.nans == pattern.wrong) return plain("NaN where the reference has none");
  if (pattern.lost_non_finite == pattern.wrong) return plain("finite where the reference is NaN or infinite");
  if (pattern.infinities == pattern.wrong) return plain("infinite where the reference is not");
  if (pattern.zeros == pattern.wrong) return plain("zero where the reference is not");
  if (pattern.truncated == pattern.wrong && is_telling(0.5, pattern.wrong)) {
    return plain("short by at most one ulp, as if truncated instead of rounded");
  }
  const auto fits = [&](const Range& range) {
    // Errors that are small beside the rounding fit many a constant, and then leave most elements passing.
    return pattern.wrong >= 4 && 10 * pattern.wrong >= 9 * (pattern.checked - pattern.expected_zeros) &&
           range.low <= range.high && std::isfinite(range.high - range.low);
  };
  if (fits(pattern.factor) && (pattern.factor.low > 1 || pattern.factor.high < 1)) {
    return Diagnosis{fmt::format("off by a constant factor of {}", simplest_in(pattern.factor)), "a constant factor"};
  }
  if (fits(pattern.offset) && (pattern.offset.low > 0 || pattern.offset.high < 0)) {
    return Diagnosis{fmt::format("off by a constant offset of {}", simplest_in(pattern.offset)), "a constant offset"};
  }
  return std::nullopt;
}

// A shortcut touches every element, so wrong ones that lie in one place do not point to it.
Clause by_shortcut(const Explanations& explanations, bool in_one_place) {
  if (explanations.shortcut == 0) return std::nullopt;
  const std::string name = allowance_names(explanations.shortcut).at(0);
  if (explanations.shortcut_is_weak) {
    return Diagnosis{fmt::format("within the bounds of `{}`, but those are too wide here to prove much", name), ""};
  }
  if (in_one_place) return std::nullopt;
  const std::string consistent =
      fmt::format("consistent with {}", kAllowances.at(std::countr_zero(explanations.shortcut)).meaning);
  return Diagnosis{consistent, consistent};
}

std::string worst_element(const Pattern& pattern) {
  const Element& worst = pattern.worst.at(0);
  const int digits = pattern.output.dtype == DType::f64 || !is_float(pattern.output.dtype) ? 17 : 9;
  const std::string bound =
      worst.expected.is_finite() && worst.expected.bound > 0 ? fmt::format(" +/- {:.2g}", worst.expected.bound) : "";
  return fmt::format("{}{} is {:.{}g} for {:.{}g}{}", pattern.wrong == 1 ? "" : "at worst, ",
                     to_string(unravel(worst.position, pattern.output.shape)), worst.actual, digits,
                     worst.expected.value, digits, bound);
}

}  // namespace

Diagnosis diagnose(const Problem& problem, const Pattern& pattern, const Explanations& explanations) {
  const bool sampled = pattern.checked < element_count(pattern.output.shape);
  std::string sentence =
      fmt::format("{} of {} {}element{} of {} {} wrong", pattern.wrong, pattern.checked, sampled ? "checked " : "",
                  pattern.checked == 1 ? "" : "s", in_quotes(pattern.output.name), pattern.wrong == 1 ? "is" : "are");
  Clause place = by_boundary(problem, pattern);
  const bool at_boundary = place.has_value();
  if (!place && !explanations.transposed) place = by_place(pattern);
  const Clause value = by_value(pattern, explanations);
  const Clause shortcut = by_shortcut(explanations, place.has_value());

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
