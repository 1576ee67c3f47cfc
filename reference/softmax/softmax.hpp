// The softmax of a line of scores, which softmax, cross_entropy and attention share.
#pragma once

#include "reference/common/groups.hpp"

namespace opdiff {

class Softmax {
 public:
  /// `for_each_score(visit)` is called twice.
  template <class ForEachScore>
  explicit Softmax(ForEachScore for_each_score) {
    for_each_score([&](const auto& score) { top_ = max(top_, largest_of(score)); });
    top_ = without_bound(top_);  // Any shift cancels, as long as all scores get the same one.
    Sum sum;
    for_each_score([&](const auto& score) { sum.add(weight(score)); });
    total_ = sum.total();
  }

  /// Of the group of `input` that starts at `first`.
  template <class First>
  static Softmax of(const Tensor& input, const Groups& lines, const First& first) {
    return Softmax([&](auto visit) { lines.for_each(first, [&](const auto& index) { visit(input(index)); }); });
  }

  const Num& top() const { return top_; }
  const Num& total() const { return total_; }
  template <class Number>
  Number probability(const Number& score) const {
    return weight(score) / total_;
  }
  template <class Number>
  Number log_probability(const Number& score) const {
    return score - top_ - log(total_);
  }

  /// The probability times the total.
  template <class Number>
  Number weight(const Number& score) const {
    return exp(score - top_);
  }
  Num weight(const Num& score) const {
    // Masks hold the type's lowest number. Subtracting from that may overflow, but the exponential is 0 either way.
    constexpr double kUnderflowingGap = 1000;
    const bool far_below = score.is_finite() && top_.is_finite() && score.upper() < -kUnderflowingGap &&
                           score.upper() / 2 < top_.lower() - kUnderflowingGap;
    return far_below ? Num::within(0.0, current_arithmetic.tiny) : exp(score - top_);
  }

 private:
  Num top_ = Num::exact(-HUGE_VAL);
  Num total_;
};

}  // namespace opdiff
