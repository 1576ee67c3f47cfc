if(OPDIFF_WITH_ONEDNN)
  # Not by its CMake package: Debian's requires OpenCL's development files, which the CPU engine does not need.
  find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
  find_library(ONEDNN_LIBRARY dnnl)
endif()
if(NOT (OPDIFF_WITH_ONEDNN AND ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY))
  message(STATUS "opdiff: building without oneDNN, so the onednn backend is left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
opdiff_add_module(onednn ${sources})
target_include_directories(opdiff_onednn SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
target_link_libraries(opdiff_onednn PRIVATE opdiff_common ${ONEDNN_LIBRARY} OpenMP::OpenMP_CXX)
opdiff_compile_together(opdiff_onednn)
target_compile_options(opdiff_onednn PRIVATE $<$<CONFIG:Release>:-Og>) # It only plans; the library computes.
