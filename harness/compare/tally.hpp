// The counts over an output's elements. They do not depend on the order in which batches arrive.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "harness/compare/element.hpp"

namespace opdiff {

/// The rtol and atol at which selftest sets `allclose` beside the bounds.
inline constexpr std::array<double, 3> kPeerTolerances{1e-2, 1e-3, 1e-5};

class Tally {
 public:
  /// `planned` is the number of elements that the whole output will bring.
  Tally(DType output, std::int64_t planned);

  void add(std::span<const Element> elements);
  void merge(const Tally& other);
  /// These two bear on `looseness` alone.
  void add_size(const Num& expected);
  void merge_sizes(const Tally& other);

  /// The median bound over the output's RMS.
  double looseness() const;
  /// As `looseness() > share`, but quicker.
  bool is_looser_than(double share) const;
  bool is_weak() const { return is_looser_than(0.1); }

  std::int64_t checked = 0;
  std::int64_t undecidable = 0;
  std::int64_t wrong = 0;
  double most_used = 0;
  double largest_error = 0;       ///< Of the wrong elements whose error is finite.
  std::int64_t not_finite = 0;    ///< The other wrong elements.
  bool tells_from_zeros = false;  ///< Some element would be wrong if it were 0.
  /// Until it does: the largest value that does not round to 0 and is no mere speck beside its bound.
  double largest_hidden = 0;
  std::array<bool, kPeerTolerances.size()> allclose_fails{};

 private:
  struct Size {
    double value;
    double bound;
  };

  long double rms() const;
  void compare_with_zero(const Num& expected);

  DType output_;
  std::uint64_t kept_below_;
  std::vector<Size> sizes_;  // Of a few thousand finite elements, chosen by their positions.
};

}  // namespace opdiff
