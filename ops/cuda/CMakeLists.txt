if(NOT OPDIFF_HAVE_CUDA)
  return()
endif()
include(../kernels/sources.cmake)

# A source's properties hold in one directory only, so ops/cpu still sees C++.
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CUDA)

# Out of the compilation database, where clang-tidy could not read nvcc's commands. It checks these files as ops/cpu's.
add_library(opdiff_cuda_kernels OBJECT ${gpu_only_sources} ${kernel_sources} ${kernel_core_sources})
target_include_directories(opdiff_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(opdiff_cuda_kernels PUBLIC opdiff::plugin CUDA::cudart)
set_target_properties(opdiff_cuda_kernels PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

opdiff_add_module(cuda backend.cpp)
target_link_libraries(opdiff_cuda PRIVATE opdiff_cuda_kernels CUDA::cublas)
set_target_properties(opdiff_cuda opdiff_cuda_kernels PROPERTIES
  CUDA_RUNTIME_LIBRARY Shared
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden)
# The first lets bodies use std::array. The second matters most where there is no GPU to run on: without it, a body
# that calls a host function compiles, into a kernel that does nothing. The third is for the members that only a CPU reads.
target_compile_options(opdiff_cuda_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--Werror=all-warnings;--diag-suppress=177;-Xcompiler=-O1>")
