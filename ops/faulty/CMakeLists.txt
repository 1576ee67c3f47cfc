file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opdiff_add_module(faulty ${sources})
target_link_libraries(opdiff_faulty PRIVATE opdiff_cpu_core)
target_compile_options(opdiff_faulty PRIVATE $<$<CONFIG:Release>:-O1>)
