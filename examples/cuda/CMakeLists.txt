cmake_minimum_required(VERSION 3.22)
project(matmul LANGUAGES CUDA)

find_package(opdiff REQUIRED)
add_library(matmul MODULE matmul.cu)
target_link_libraries(matmul PRIVATE opdiff::plugin)
target_compile_options(matmul PRIVATE -std=c++20) # CMake knows this flag of nvcc's only from 3.25.2 on.

# With PTX for the oldest GPU that nvcc supports, the driver can compile the kernel for any later one.
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE supported COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" supported "${supported}")
list(SORT supported COMPARE NATURAL)
list(GET supported 0 oldest)
if(CMAKE_CUDA_ARCHITECTURES MATCHES "^[0-9]") # A word such as `native` must stand alone.
  set_property(TARGET matmul APPEND PROPERTY CUDA_ARCHITECTURES ${oldest}-virtual)
endif()

enable_testing()
add_test(NAME matmul COMMAND opdiff::opdiff run --op matmul --backend $<TARGET_FILE:matmul>)
