#include "ops/cpu/backend.hpp"

#include <cblas.h>
#include <omp.h>

#include <limits>

#include "ops/cpu/ranges.hpp"

namespace opdiff::cpu {
namespace {

using kernels::ceil_div;
using kernels::Gemm;
using kernels::GemmMatrix;
using kernels::greater;
using kernels::Index;
using kernels::lesser;

template <class A>
A* element(const GemmMatrix& matrix, Index entry, Index row, Index column) {
  const Index offset = matrix.transpose == 'n' ? row + column * matrix.leading : column + row * matrix.leading;
  return static_cast<A*>(matrix.data) + entry * matrix.batch_stride + offset;
}

/// Part of one matrix of C.
struct Piece {
  Index entry, row, column, rows, columns;
};

template <class A>
void multiply_by_loops(const Gemm& gemm, const Piece& piece) {
  for (Index column = piece.column; column < piece.column + piece.columns; ++column) {
    for (Index row = piece.row; row < piece.row + piece.rows; ++row) {
      A sum = 0;
      for (Index term = 0; term < gemm.k; ++term) {
        sum += *element<A>(gemm.a, piece.entry, row, term) * *element<A>(gemm.b, piece.entry, term, column);
      }
      A& result = *element<A>(gemm.c, piece.entry, row, column);
      result = static_cast<A>(gemm.alpha) * sum + (gemm.beta == 0 ? 0 : static_cast<A>(gemm.beta) * result);
    }
  }
}

template <class A, auto BlasGemm>
void multiply(const Gemm& gemm, const Piece& piece) {
  // A call into OpenBLAS takes a lock, and as long as this many products.
  constexpr Index kFewProducts = 128;
  if (piece.rows * piece.columns * gemm.k <= kFewProducts) return multiply_by_loops<A>(gemm, piece);
  const auto flag = [](const GemmMatrix& matrix) { return matrix.transpose == 'n' ? CblasNoTrans : CblasTrans; };
  BlasGemm(CblasColMajor, flag(gemm.a), flag(gemm.b), piece.rows, piece.columns, gemm.k, gemm.alpha,
           element<A>(gemm.a, piece.entry, piece.row, 0), gemm.a.leading,
           element<A>(gemm.b, piece.entry, 0, piece.column), gemm.b.leading, gemm.beta,
           element<A>(gemm.c, piece.entry, piece.row, piece.column), gemm.c.leading);
}

}  // namespace

Backend::Backend(opdiff_session& session, Index staging) : kernels::Backend(session, {staging, false}) {
  // OpenMP's threads share out each product. A second pool inside OpenBLAS would fight them for the cores, and the
  // OpenMP build of OpenBLAS changes OpenMP's thread count along with its own.
  const int threads = omp_get_max_threads();
  openblas_set_num_threads(1);
  omp_set_num_threads(threads);
  session.describe(&session, "device", ("CPU, " + std::to_string(threads) + " threads").c_str());
  session.describe(&session, "openblas", openblas_get_config());
}

void Backend::gemm(const kernels::Context& context, const Gemm& product) const {
  if (context.planning()) return;
  validate(product);
  if (std::max({product.m, product.n, product.k, product.a.leading, product.b.leading, product.c.leading}) >
      std::numeric_limits<blasint>::max()) {
    throw std::logic_error("gemm: the product was not cut to OpenBLAS's 32-bit sizes");
  }

  constexpr Index kNarrowestPiece = 32;
  constexpr Index kProductsPerAccess = 16;
  const bool cuts_rows = product.m > product.n;
  const Index side = cuts_rows ? product.m : product.n;
  const Index width = greater(ceil_div(side, ceil_div(omp_get_max_threads(), product.batch)), kNarrowestPiece);
  const Index pieces = ceil_div(side, width);
  const Index cost = (product.m * product.n * (1 + product.k / kProductsPerAccess) + side * product.k) / pieces;
  const auto run = product.operand_type.bits == 64 ? multiply<double, cblas_dgemm> : multiply<float, cblas_sgemm>;
  kernels::executor::parallel_ranges(product.batch * pieces, {cost}, [&](Index begin, Index end) {
    for (Index task = begin; task < end; ++task) {
      const Index first = task % pieces * width;
      const Index length = lesser(width, side - first);
      run(product, cuts_rows ? Piece{task / pieces, first, 0, length, product.n}
                             : Piece{task / pieces, 0, first, product.m, length});
    }
  });
}

}  // namespace opdiff::cpu
