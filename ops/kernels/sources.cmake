# The kernels that ops/cpu, ops/cuda and the emulation of a GPU all compile.
set(kernel_folder ${CMAKE_CURRENT_LIST_DIR})

# These launch no kernel, so they are always C++, which compiles several times faster than CUDA.
file(GLOB kernel_core_sources CONFIGURE_DEPENDS ${kernel_folder}/core/*.cpp)

# Sets `units` to one generated source for each family's folder. It includes the backend's executor, then what the
# backend adds to that family, from the files that match OWN with FAMILY for its name, and then the family's sources.
function(opdiff_kernel_units units)
  cmake_parse_arguments(PARSE_ARGV 1 backend "" "EXECUTOR;OWN;SUFFIX" "")
  file(GLOB folders LIST_DIRECTORIES true CONFIGURE_DEPENDS RELATIVE ${kernel_folder} ${kernel_folder}/*)
  list(FILTER folders EXCLUDE REGEX "^core$|\\.")
  set(written "")
  foreach(family IN LISTS folders)
    string(REPLACE FAMILY ${family} own ${backend_OWN})
    file(GLOB own CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${own})
    file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${kernel_folder}/${family}/*.cpp)
    set(text "")
    foreach(source IN LISTS backend_EXECUTOR own sources)
      string(APPEND text "#include \"${source}\"\n")
    endforeach()
    file(CONFIGURE OUTPUT families/${family}${backend_SUFFIX} CONTENT "@text@" @ONLY)
    list(APPEND written ${CMAKE_CURRENT_BINARY_DIR}/families/${family}${backend_SUFFIX})
  endforeach()
  set(${units} ${written} PARENT_SCOPE)
endfunction()
