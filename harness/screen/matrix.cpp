#include "harness/screen/matrix.hpp"

#include "harness/screen/products.hpp"
#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

OPDIFF_VECTORIZED void narrow_all(const double* values, std::int64_t count, double scale, bool squared,
                                  float* __restrict results) {
  for (std::int64_t i = 0; i < count; ++i) {
    const double value = values[i] * scale;
    const float square = square_for_q(value);
    results[i] = squared || square == 0 ? square : std::abs(static_cast<float>(value));
  }
}

Matrix<float> narrowed(const Matrix<double>& matrix, double scale, bool squared) {
  Matrix<float> result(matrix.rows, matrix.columns);
  narrow_all(matrix[0], matrix.size(), scale, squared, result[0]);
  return result;
}

}  // namespace

template <class T>
void multiply(const Matrix<T>& a, const Matrix<T>& b, Flip flip, const Matrix<T>& product, bool adds) {
  const auto [rows, depth] = flip == Flip::a ? std::pair(a.columns, a.rows) : std::pair(a.rows, a.columns);
  multiply({static_cast<int>(rows), static_cast<int>(product.columns), static_cast<int>(depth), flip == Flip::a,
            flip == Flip::b, adds},
           a[0], b[0], product[0]);
}

template void multiply(const Matrix<float>&, const Matrix<float>&, Flip, const Matrix<float>&, bool);
template void multiply(const Matrix<double>&, const Matrix<double>&, Flip, const Matrix<double>&, bool);

Matrix<float> squares_of(const Matrix<double>& matrix, double scale) { return narrowed(matrix, scale, true); }
Matrix<float> magnitudes_of(const Matrix<double>& matrix, double scale) { return narrowed(matrix, scale, false); }

}  // namespace opdiff
