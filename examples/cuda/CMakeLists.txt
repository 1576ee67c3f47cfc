cmake_minimum_required(VERSION 3.22)
project(matmul LANGUAGES CUDA)

find_package(opdiff REQUIRED)
add_library(matmul MODULE matmul.cu)
target_link_libraries(matmul PRIVATE opdiff::plugin)
target_compile_options(matmul PRIVATE -std=c++20) # CMake knows this flag of nvcc's only from 3.25.2 on.

enable_testing()
add_test(NAME matmul COMMAND opdiff::opdiff run --op matmul --backend $<TARGET_FILE:matmul>)
