# Finds the libraries. Nothing is downloaded; a backend whose library is missing is left out, with a line that says so.

find_package(dlpack REQUIRED) # Debian's package states a wrong version, so ask for none.
find_package(nlohmann_json 3.10 REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(pugixml REQUIRED)
find_library(OPDIFF_MINIZIP_LIBRARY minizip REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

find_library(OPDIFF_OPENBLAS_LIBRARY openblas REQUIRED)
find_path(OPDIFF_OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas REQUIRED)
add_library(opdiff::openblas INTERFACE IMPORTED)
target_include_directories(opdiff::openblas INTERFACE ${OPDIFF_OPENBLAS_INCLUDE_DIR})
target_link_libraries(opdiff::openblas INTERFACE ${OPDIFF_OPENBLAS_LIBRARY})

set(OPDIFF_HAVE_CUDA OFF)
if(OPDIFF_WITH_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(OPDIFF_HAVE_CUDA ON)
  endif()
endif()

if(OPDIFF_HAVE_CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  include(${CMAKE_CURRENT_LIST_DIR}/Architectures.cmake)
  enable_language(CUDA)
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:${OPDIFF_CODE_FROM_PTX}>)
  # CMake knows nvcc's flag for C++20 only from 3.25.2 on.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
else()
  message(STATUS "opdiff: building without CUDA 12 or later, so the cuda and cudnn backends are left out")
endif()
