// Sums of products in a screen: one GEMM in doubles for the sums, and one in floats for the sums of their squares, Q.
#pragma once

#include "harness/definition/screen.hpp"
#include "harness/definition/tensor.hpp"
#include "harness/screen/blas/blas.hpp"

namespace opdiff {

/// By OpenBLAS, on the calling thread.
void multiply(const opdiff_product& product, const double* a, const double* b, double* c);
void multiply(const opdiff_product& product, const float* a, const float* b, float* c);

/// Part of a factor: `lines` lines of `depth` terms.
struct Panel {
  Panel(std::int64_t line_count, std::int64_t term_count, bool terms_last)
      : lines(line_count), depth(term_count), by_line(terms_last), values(scratch<double>(lines * depth)) {}

  /// Term k of line i is the element at the row-major position `first + i * line_step + k * term_step`.
  static Panel of(const Tensor& tensor, std::int64_t first, std::int64_t lines, std::int64_t line_step,
                  std::int64_t depth, std::int64_t term_step);

  std::int64_t lines;
  std::int64_t depth;
  bool by_line;  ///< A line's terms lie side by side. Otherwise the lines' first terms do, and so on.
  Scratch<double> values;
};

/// A term's part in Q. One that is left out only lowers Q, and the product of two that are kept is never subnormal.
inline float square_for_q(double term) {
  const auto size = std::abs(static_cast<float>(term));
  return size < 0x1p-31F ? 0 : size * size;
}

/// For each line of one factor and each of the other, the sum of their terms' products.
class Products {
 public:
  /// The sums go to `sums`, row by row.
  Products(std::int64_t rows, std::int64_t columns, double* sums)
      : size_(rows * columns), sums_(sums), squares_(scratch<float>(size_)) {}

  /// If a term is not ordinary, every sum becomes NaN: BLAS promises nothing about 0 times infinity.
  void add(const Panel& rows, const Panel& columns);

  float* squares() const { return squares_.get(); }

 private:
  std::int64_t size_;
  double* sums_;
  Scratch<float> squares_;
  bool started_ = false;
};

/// In terms of the scalar reference: of `products` multiplications, `reads` terms of panels, and `sums` results.
inline double cost_of_products(double products, double reads, double sums, std::int64_t tiles) {
  constexpr double kStart = 1 << 18;  // Loading OpenBLAS, shared among a few cases.
  return kStart + products / 64 + reads / 2 + sums + 4096.0 * tiles;
}

/// Past this many terms, the rounding of a sum in doubles is no longer far below its bound.
inline constexpr double kMostScreenedTerms = 1 << 24;

}  // namespace opdiff
