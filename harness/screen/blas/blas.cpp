#include "harness/screen/blas/blas.hpp"

#include <cblas.h>

namespace {

template <class T, auto Gemm>
void multiply(const opdiff_product& product, const T* a, const T* b, T* c) {
  Gemm(CblasRowMajor, product.a_flipped ? CblasTrans : CblasNoTrans, product.b_flipped ? CblasTrans : CblasNoTrans,
       product.rows, product.columns, product.depth, 1, a, product.a_flipped ? product.rows : product.depth, b,
       product.b_flipped ? product.depth : product.columns, product.adds ? 1 : 0, c, product.columns);
}

}  // namespace

opdiff_blas opdiff_open_blas() {
  openblas_set_num_threads(1);  // The harness's own threads share out the tiles.
  return {multiply<double, cblas_dgemm>, multiply<float, cblas_sgemm>};
}
