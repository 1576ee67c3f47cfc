if(NOT OPDIFF_HAVE_CUDA)
  return()
endif()
include(../kernels/sources.cmake)

opdiff_kernel_units(units EXECUTOR ops/cuda/executor.hpp OWN ops/cuda/FAMILY/*.cu SUFFIX .cu)

# This is for the drivers alone, which run once a launch. Device code is always optimized.
set(CMAKE_CUDA_FLAGS_RELEASE "-DNDEBUG -Xcompiler=-Og")

# Out of the compilation database, where clang-tidy could not read nvcc's commands. It checks these files as ops/cpu's.
add_library(opdiff_cuda_kernels OBJECT ${units})
target_include_directories(opdiff_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(opdiff_cuda_kernels PUBLIC opdiff_kernel_core CUDA::cudart)
set_target_properties(opdiff_cuda_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

opdiff_add_module(cuda backend.cpp executor.cpp fp8_gemm.cpp)
opdiff_compile_together(opdiff_cuda)
target_link_libraries(opdiff_cuda PRIVATE opdiff_cuda_kernels CUDA::cublas CUDA::cublasLt)
set_target_properties(opdiff_cuda opdiff_cuda_kernels PROPERTIES
  CUDA_RUNTIME_LIBRARY Shared
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden)
# The first lets bodies use std::array. The second matters most where there is no GPU to run on: without it, a body
# that calls a host function compiles, into a kernel that does nothing. The third is for what only some of a
# template's forms use.
target_compile_options(opdiff_cuda_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--Werror=all-warnings;--diag-suppress=177>")
