// lib/opdiff/blas.so. It is loaded on first use, since OpenBLAS starts threads and takes longer than a small run.
#pragma once

/// Row-major: c = a * b, or c += a * b. A factor that is `flipped` is stored as its transpose.
struct opdiff_product {
  int rows;
  int columns;
  int depth;
  bool a_flipped;
  bool b_flipped;
  bool adds;
};

struct opdiff_blas {
  void (*doubles)(const opdiff_product& product, const double* a, const double* b, double* c);
  void (*floats)(const opdiff_product& product, const float* a, const float* b, float* c);
};

extern "C" __attribute__((visibility("default"))) opdiff_blas opdiff_open_blas();
