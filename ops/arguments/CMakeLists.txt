# Each op's argument checks and output shapes, for every backend in ops/. The reference has its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opdiff_arguments STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(opdiff_arguments PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opdiff_arguments PUBLIC opdiff::plugin)
target_compile_options(opdiff_arguments PRIVATE -fvisibility=hidden $<$<CONFIG:Release>:-O1>)
opdiff_compile_together(opdiff_arguments)
