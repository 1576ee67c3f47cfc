cmake_minimum_required(VERSION 3.22)
project(matmul LANGUAGES C)

find_package(opdiff REQUIRED)
add_library(matmul MODULE matmul.c)
target_link_libraries(matmul PRIVATE opdiff::plugin)

enable_testing()
add_test(NAME matmul COMMAND opdiff::opdiff run --op matmul --backend $<TARGET_FILE:matmul>)
