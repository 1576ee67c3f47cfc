# The CUDA sources, compiled as C++ against gpu.hpp. tests/cli/test_gpu.py installs the modules in place of the real ones.
add_library(emulated_gpu SHARED blas.cpp blas_lt.cpp description.cpp machine.cpp memory.cpp stream.cpp threads.cpp)
target_include_directories(emulated_gpu PUBLIC ${CMAKE_CURRENT_BINARY_DIR}/translated ${PROJECT_SOURCE_DIR})
target_include_directories(emulated_gpu SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(emulated_gpu PUBLIC opdiff::plugin PRIVATE opdiff::openblas)
opdiff_compile_together(emulated_gpu)

# Copies a source to translated/COPY, with a call in place of each `kernel<<<...>>>`.
function(rewrite source copy)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${source})
  file(READ ${PROJECT_SOURCE_DIR}/${source} text)
  string(REGEX REPLACE "([a-z_]+)<<<([^\n]*)>>>" "emulated::bracketed(\\1, \\2)" text "${text}")
  file(CONFIGURE OUTPUT translated/${copy} CONTENT "@text@" @ONLY)
endfunction()

# Out of the compilation database, since clang-tidy checks these sources where they are built for real.
function(add_emulated name)
  add_library(emulated_${name} MODULE ${ARGN})
  target_link_libraries(emulated_${name} PRIVATE emulated_gpu)
  target_link_options(emulated_${name} PRIVATE LINKER:--no-undefined)
  target_compile_options(emulated_${name} PRIVATE -Og -fno-strict-aliasing -ffp-contract=off -Wno-unknown-pragmas
    "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/device_code.hpp")
  set_target_properties(emulated_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name} EXPORT_COMPILE_COMMANDS OFF)
endfunction()

rewrite(ops/cuda/grid.hpp ops/cuda/grid.hpp)
rewrite(harness/device/cuda/cuda_device.cu cuda_device.cpp)
rewrite(tests/plugins/unruly_gpu.cu unruly_gpu.cpp)

include(${PROJECT_SOURCE_DIR}/ops/kernels/sources.cmake)
opdiff_kernel_units(units EXECUTOR ops/cuda/executor.hpp OWN ops/cuda/FAMILY/*.cu SUFFIX .cpp)
file(GLOB host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ops/cuda/*.cpp)
add_emulated(cuda ${host_sources} ${units})
set_source_files_properties(${units} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(emulated_cuda PRIVATE opdiff_kernel_core)
opdiff_compile_together(emulated_cuda)
add_emulated(cuda_device ${CMAKE_CURRENT_BINARY_DIR}/translated/cuda_device.cpp)
add_emulated(unruly_gpu ${CMAKE_CURRENT_BINARY_DIR}/translated/unruly_gpu.cpp)
# This checks every access. The kernels would take a third longer to compile, so device_code.hpp checks their packs.
foreach(target emulated_cuda_device emulated_unruly_gpu)
  target_compile_options(${target} PRIVATE -fsanitize=alignment -fsanitize-undefined-trap-on-error)
endforeach()
