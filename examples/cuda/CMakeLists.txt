cmake_minimum_required(VERSION 3.25.2)
project(matmul LANGUAGES CUDA)

find_package(opdiff REQUIRED)
add_library(matmul MODULE matmul.cu)
target_link_libraries(matmul PRIVATE opdiff::plugin)
target_compile_features(matmul PRIVATE cuda_std_20)

enable_testing()
add_test(NAME matmul COMMAND opdiff::opdiff run --op matmul --backend $<TARGET_FILE:matmul>)
