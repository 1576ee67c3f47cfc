# Compiler settings, and where built files go.

option(OPDIFF_WITH_CUDA "Build the cuda and cudnn backends where their libraries are found" ON)
option(OPDIFF_WITH_ONEDNN "Build the onednn backend where oneDNN is found" ON)
option(OPDIFF_BUILD_TESTS "Build the tests" ON)
option(OPDIFF_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CUDA_FLAGS_RELEASE "-O1 -DNDEBUG") # For the host's side alone.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Werror=switch;-Wno-missing-field-initializers>")
if(OPDIFF_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror>)
endif()

# By default GCC stops to collect its garbage from 128 MiB on, which takes a tenth of its time on units as large as ours.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=1000000>)

# The build tree is laid out as an installation is, so the program finds its parts in one way.
set(OPDIFF_PRIVATE_DIR lib/opdiff)

# A library that a worker loads: lib/opdiff/NAME.so, from the target opdiff_NAME.
function(opdiff_add_module name)
  add_library(opdiff_${name} MODULE ${ARGN})
  target_include_directories(opdiff_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(opdiff_${name} PRIVATE opdiff::plugin)
  target_link_options(opdiff_${name} PRIVATE LINKER:--no-undefined)
  set_target_properties(opdiff_${name} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPDIFF_PRIVATE_DIR}
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS opdiff_${name} LIBRARY DESTINATION ${OPDIFF_PRIVATE_DIR})
endfunction()

# A loop with a comparison in it becomes vector code only if that cannot trap.
set(OPDIFF_VECTOR_OPTIONS -O3 -fno-trapping-math -fopenmp-simd)
