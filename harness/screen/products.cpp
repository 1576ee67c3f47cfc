#include "harness/screen/products.hpp"

#include <dlfcn.h>

#include <semaphore>

#include "harness/system/system.hpp"
#include "harness/system/vectorized.hpp"

namespace opdiff {
namespace {

const opdiff_blas& blas() {
  static const opdiff_blas functions = [] {
    void* library = dlopen((installation_prefix() + "/lib/opdiff/blas.so").c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<decltype(&opdiff_open_blas)>(dlsym(library, "opdiff_open_blas"))();
  }();
  return functions;
}

// Returns whether all are ordinary.
OPDIFF_VECTORIZED bool square_all(const double* values, std::int64_t count, float* __restrict squares) {
  int odd = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    squares[i] = square_for_q(values[i]);
    odd |= static_cast<int>(!(squares[i] <= 0x1p120F));
  }
  return odd == 0;
}

// OpenBLAS has a fixed number of buffers, and aborts if more threads than that call it at once.
std::counting_semaphore<> blas_turns(48);

}  // namespace

void multiply(const opdiff_product& product, const double* a, const double* b, double* c) {
  const auto gemm = blas().doubles;
  blas_turns.acquire();
  gemm(product, a, b, c);
  blas_turns.release();
}

void multiply(const opdiff_product& product, const float* a, const float* b, float* c) {
  const auto gemm = blas().floats;
  blas_turns.acquire();
  gemm(product, a, b, c);
  blas_turns.release();
}

Panel Panel::of(const Tensor& tensor, std::int64_t first, std::int64_t lines, std::int64_t line_step,
                std::int64_t depth, std::int64_t term_step) {
  constexpr std::int64_t kShort = 16;
  const bool by_line = std::min(lines, depth) < kShort ? depth > lines : term_step < line_step;
  Panel panel(lines, depth, by_line);
  const auto [runs, run_step, length, step] =
      by_line ? std::array{lines, line_step, depth, term_step} : std::array{depth, term_step, lines, line_step};
  for (std::int64_t run = 0; run < runs; ++run) {
    tensor.operand().values_at(first + run * run_step, step, length, &panel.values[run * length]);
  }
  return panel;
}

void Products::add(const Panel& rows, const Panel& columns) {
  const auto row_squares = scratch<float>(rows.lines * rows.depth);
  const auto column_squares = scratch<float>(columns.lines * columns.depth);
  const bool adds = std::exchange(started_, true);
  if (!square_all(rows.values.get(), rows.lines * rows.depth, row_squares.get()) ||
      !square_all(columns.values.get(), columns.lines * columns.depth, column_squares.get())) {
    std::fill_n(sums_, size_, NAN);
    std::fill_n(squares_.get(), size_, NAN);
    return;
  }
  const opdiff_product product{static_cast<int>(rows.lines),
                               static_cast<int>(columns.lines),
                               static_cast<int>(rows.depth),
                               !rows.by_line,
                               columns.by_line,
                               adds};
  multiply(product, rows.values.get(), columns.values.get(), sums_);
  multiply(product, row_squares.get(), column_squares.get(), squares_.get());
}

}  // namespace opdiff
