# What the backends that wrap a library share: argument checks, and the plan that they all build.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opdiff_common STATIC EXCLUDE_FROM_ALL ${sources})
target_include_directories(opdiff_common PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opdiff_common PUBLIC opdiff::plugin)
