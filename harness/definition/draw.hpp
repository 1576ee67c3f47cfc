// How an op draws a random case of itself. The harness adds dtypes, layouts and fills.
#pragma once

#include <initializer_list>

#include "harness/definition/attr.hpp"
#include "harness/numerics/fill.hpp"

namespace opdiff {

/// Most draws should be valid and small. One that the op's `define` refuses, or that is costly, is drawn again.
/// Take one random value a statement: the order in which a call's arguments are evaluated differs between compilers.
class Draw {
 public:
  struct Input {
    std::string name;
    Dims shape;
    std::optional<Fill> fill;
    std::optional<DType> dtype;
  };

  Draw(std::uint64_t key, DType dtype) : key_(key), dtype_(dtype) {}

  DType dtype() const { return dtype_; }

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  double real(double low, double high) { return low + (high - low) * unit_interval(next()); }
  bool chance(double probability) { return unit_interval(next()) < probability; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// A size from 1 to `most`: mostly small, and often next to a power of two.
  std::int64_t size(std::int64_t most);
  /// The same, but now and then 0.
  std::int64_t size_or_zero(std::int64_t most) { return chance(0.02) ? 0 : size(most); }
  Dims sizes(int rank, std::int64_t most);
  /// `rank` values, each from `low` to `high`.
  Dims each_between(int rank, std::int64_t low, std::int64_t high);

  /// With no fill, the harness picks one, or leaves the op's default.
  void input(std::string name, const Dims& shape, std::optional<Fill> fill = {}, std::optional<DType> dtype = {}) {
    inputs.push_back({std::move(name), shape, fill, dtype});
  }
  void attr(const std::string& name, Attr value) { attrs[name] = std::move(value); }

  std::vector<Input> inputs;
  Attrs attrs;

 private:
  std::uint64_t next() { return random_bits(key_, counter_++); }

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
  DType dtype_;
};

}  // namespace opdiff
