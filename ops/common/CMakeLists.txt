# What the backends that wrap a library share: the limits that both have, and the plan that they build.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opdiff_common STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(opdiff_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opdiff_common PUBLIC opdiff_arguments)
opdiff_compile_together(opdiff_common)
