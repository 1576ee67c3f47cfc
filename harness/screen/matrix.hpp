// Small row-major matrices, for screens that chain several products.
#pragma once

#include "harness/definition/screen.hpp"

namespace opdiff {

template <class T>
struct Matrix {
  Matrix(std::int64_t row_count, std::int64_t column_count)
      : rows(row_count), columns(column_count), values(scratch<T>(rows * columns)) {}
  static Matrix of_zeros(std::int64_t rows, std::int64_t columns) {
    Matrix matrix(rows, columns);
    std::fill_n(matrix.values.get(), matrix.size(), T(0));
    return matrix;
  }

  std::int64_t size() const { return rows * columns; }
  T* operator[](std::int64_t row) const { return values.get() + row * columns; }

  std::int64_t rows;
  std::int64_t columns;
  Scratch<T> values;
};

/// Which factor is transposed. Where `b` has more rows than the product needs, the rest are left out.
enum class Flip { none, a, b };

/// product = a * b, or += if `adds`. With Flip::a, only the product's first a.columns rows are written.
template <class T>
void multiply(const Matrix<T>& a, const Matrix<T>& b, Flip flip, const Matrix<T>& product, bool adds = false);

/// As `square_for_q` of each element times `scale`.
Matrix<float> squares_of(const Matrix<double>& matrix, double scale = 1);
/// The same for the absolute values: those too small to square count as 0.
Matrix<float> magnitudes_of(const Matrix<double>& matrix, double scale = 1);

}  // namespace opdiff
