include(../kernels/sources.cmake)

find_library(OPDIFF_OPENBLAS_LIBRARY openblas REQUIRED)
find_path(OPDIFF_OPENBLAS_INCLUDE_DIR openblas_config.h PATH_SUFFIXES openblas REQUIRED)

# Objects, not an archive: ops register themselves, so a linker would drop every one of them as unused.
add_library(opdiff_cpu_core OBJECT backend.cpp executor.cpp ${kernel_sources} ${kernel_core_sources})
target_include_directories(opdiff_cpu_core PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(opdiff_cpu_core SYSTEM PRIVATE ${OPDIFF_OPENBLAS_INCLUDE_DIR})
target_link_libraries(opdiff_cpu_core PUBLIC opdiff::plugin OpenMP::OpenMP_CXX ${OPDIFF_OPENBLAS_LIBRARY})
target_compile_options(opdiff_cpu_core PUBLIC -fno-math-errno -fvisibility=hidden)

opdiff_add_module(cpu plugin.cpp)
target_link_libraries(opdiff_cpu PRIVATE opdiff_cpu_core)
