// A reference computes an output in independent slices. Threads, sampling and streaming are the harness's business.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/definition/screen.hpp"
#include "harness/numerics/dims.hpp"
#include "harness/numerics/sum.hpp"

namespace opdiff {

/// One right answer for the element at a row-major position. Neighbours with the same position are alternatives.
struct Expected {
  std::int64_t position;
  Num number;
};

/// What the backend wrote, for references that must follow its choices.
class Choices {
 public:
  virtual ~Choices() = default;
  virtual double chosen(std::string_view output, const Dims& index) = 0;
};

/// Takes the elements of one slice: each of them once, in any order.
class Slice {
 public:
  Slice(const Dims& shape, std::vector<Expected>& expected, Choices* choices)
      : shape_(shape), expected_(expected), choices_(choices) {}

  void put(const Dims& index, const Num& number) { expected_.push_back({ravel(index, shape_), number}); }
  void put(const Dims& index, const Sum& sum) {
    spread_ = std::max(spread_, sum.spread());
    put(index, sum.as_output());
  }
  /// What `put` makes of its argument.
  static Num as_output(const Num& number) { return number; }
  static Num as_output(const Sum& sum) { return sum.as_output(); }
  /// Any of these is right, and the error is measured from the nearest. `dump` writes the first.
  void put_any(const Dims& index, std::span<const Num> candidates) {
    for (const Num& candidate : candidates) put(index, candidate);
  }

  /// An element of one of the backend's outputs, which may be garbage; nothing where there is no backend. Among ties,
  /// put the backend's choice if it is valid, and any valid one if it is not.
  std::optional<double> chosen(std::string_view output, const Dims& index) const {
    return choices_ == nullptr ? std::nullopt : std::optional(choices_->chosen(output, index));
  }

  /// The largest Sum::spread of the sums that were put.
  double spread() const { return spread_; }

 private:
  const Dims& shape_;
  std::vector<Expected>& expected_;
  Choices* choices_;
  double spread_ = 0;
};

/// A slice with more elements than this is left unchecked, to bound the runner's memory. Where rows or planes can be
/// larger, slice by element instead.
inline constexpr std::int64_t kLargestSlice = 1 << 20;

/// How an output splits, and the formula for one part.
struct Slicing {
  std::vector<int> spanned;  ///< The axes that a slice covers whole. With none, a slice is one element.
  double cost = 1;           ///< Roughly how many terms one slice takes. Sampling budgets by it.
  /// `start` is the slice's first index, so it is 0 on the spanned axes. Called on several threads at once.
  std::function<void(const Dims& start, Slice& slice)> compute;
  /// Optional. It is called only for an output that has elements, where no input has a stride of 0, and under the
  /// case's Arithmetic.
  std::function<Screen()> screen;
  /// The multiply-adds of the whole output that suit a GEMM. `opdiff bench` sets them against the machine's peak.
  double products = 0;

  Slicing screened_by(std::function<Screen()> make) && {
    screen = std::move(make);
    return std::move(*this);
  }
  Slicing with_products(double count) && {
    products = count;
    return std::move(*this);
  }
};

/// `formula(index)` returns the element, as a Num or a Sum.
template <class Formula>
Slicing by_element(double cost, Formula formula) {
  return {{}, cost, [formula](const Dims& index, Slice& slice) { slice.put(index, formula(index)); }};
}

/// `formula(start, slice)` puts every element along the axes `spanned`, which are not negative.
template <class Formula>
Slicing by_slice(std::vector<int> spanned, double cost, Formula formula) {
  return {std::move(spanned), cost, std::move(formula)};
}

struct Output {
  enum class Kind { forward, updated_input, gradient };

  std::string name;
  Kind kind = Kind::forward;
  DType dtype = DType::f32;
  Dims shape;
  Slicing slicing;
  DType computed_in = DType::f32;  ///< The dtype whose Arithmetic its formula has.
  std::optional<DType> saved_in;   ///< Where it is not that, the dtype of what `stored` reads.

  /// The shape in slices: 1 on the spanned axes.
  Dims grid() const {
    Dims grid = shape;
    for (const int axis : slicing.spanned) grid[axis] = std::min<std::int64_t>(grid[axis], 1);
    return grid;
  }
};

}  // namespace opdiff
