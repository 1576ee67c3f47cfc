// For a function whose loops should use the widest vectors that the processor has. It must not throw.
#pragma once

#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ >= 12
#define OPDIFF_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), flatten))
#elif defined(__x86_64__) && !defined(__clang__)
#define OPDIFF_VECTORIZED __attribute__((target_clones("avx2", "default"), flatten))
#else
#define OPDIFF_VECTORIZED
#endif
