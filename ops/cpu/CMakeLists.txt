include(../kernels/sources.cmake)
opdiff_kernel_units(units EXECUTOR ops/cpu/executor.hpp OWN ops/cpu/vector/FAMILY.hpp SUFFIX .cpp)

# Objects, not an archive: ops register themselves, so a linker would drop every one of them as unused.
add_library(opdiff_cpu_core OBJECT backend.cpp executor.cpp ranges.cpp ${units})
set_source_files_properties(${units} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
opdiff_compile_together(opdiff_cpu_core)
target_include_directories(opdiff_cpu_core PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opdiff_cpu_core PUBLIC opdiff_kernel_core OpenMP::OpenMP_CXX opdiff::openblas)
target_compile_options(opdiff_cpu_core PUBLIC -fno-math-errno -fno-trapping-math -fvisibility=hidden)

opdiff_add_module(cpu plugin.cpp)
target_link_libraries(opdiff_cpu PRIVATE opdiff_cpu_core)
