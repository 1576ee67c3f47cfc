# These launch no kernel, so one copy serves cpu, cuda and the emulation of a GPU. sources.cmake has the rest.
file(GLOB sources CONFIGURE_DEPENDS core/*.cpp)
add_library(opdiff_kernel_core STATIC ${sources})
target_link_libraries(opdiff_kernel_core PUBLIC opdiff_arguments)
target_compile_options(opdiff_kernel_core PRIVATE -fvisibility=hidden)
opdiff_compile_together(opdiff_kernel_core)
