cmake_minimum_required(VERSION 3.22)
project(opdiff VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Units.cmake)
include(cmake/Dependencies.cmake)

add_library(opdiff_plugin INTERFACE)
add_library(opdiff::plugin ALIAS opdiff_plugin)
target_include_directories(opdiff_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(opdiff_plugin INTERFACE $<BUILD_INTERFACE:dlpack::dlpack>)

add_subdirectory(reports)
add_subdirectory(harness)
add_subdirectory(reference)
add_subdirectory(ops)
add_subdirectory(python)
add_subdirectory(scripts/gpu_check)
include(cmake/Package.cmake)

if(OPDIFF_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
