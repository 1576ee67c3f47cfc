if(NOT OPDIFF_HAVE_CUDA)
  return()
endif()
include(../kernels/sources.cmake)

# A source's properties hold in one directory only, so ops/cpu still sees C++.
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CUDA)

opdiff_add_module(cuda backend.cpp ${kernel_sources} ${kernel_core_sources})
target_link_libraries(opdiff_cuda PRIVATE CUDA::cudart CUDA::cublas)
set_target_properties(opdiff_cuda PROPERTIES
  CUDA_RUNTIME_LIBRARY Shared
  CXX_VISIBILITY_PRESET hidden
  CUDA_VISIBILITY_PRESET hidden)
# The first lets bodies use std::array. The second matters most where there is no GPU to run on: without it, a body
# that calls a host function compiles, into a kernel that does nothing.
target_compile_options(opdiff_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--Werror=all-warnings;-Xcompiler=-O1>")
