# The Python package. In a build, as in an installation, it is the folder lib/opdiff/python/opdiff.

# The scripts keep nanobind and the frameworks in this environment.
set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home)
  set(cache_home "$ENV{HOME}/.cache")
endif()
if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS "${cache_home}/opdiff/venv/bin/python")
  set(Python_EXECUTABLE "${cache_home}/opdiff/venv/bin/python")
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET)
endif()
if(NOT nanobind_FOUND OR nanobind_VERSION VERSION_LESS 2.10)
  if(SKBUILD)
    message(FATAL_ERROR "opdiff: pip needs Python's headers to build this; on Debian they are in python3-dev")
  endif()
  message(STATUS "opdiff: building without Python's headers or nanobind 2.10, so the Python package is left out")
  return()
endif()

set(OPDIFF_PYTHON_DIR ${OPDIFF_PRIVATE_DIR}/python/opdiff CACHE STRING "Where the package goes, under the prefix")
set(package ${PROJECT_BINARY_DIR}/${OPDIFF_PRIVATE_DIR}/python/opdiff)

nanobind_add_module(opdiff_python NB_SUPPRESS_WARNINGS native/call.cpp native/module.cpp)
target_link_libraries(opdiff_python PRIVATE opdiff_worker)
set_target_properties(opdiff_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(opdiff-worker PRIVATE OPDIFF_BUILD_PYTHON="${Python_EXECUTABLE}")

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opdiff opdiff/*.py opdiff/*.pyi)
foreach(entry ${entries} frameworks py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opdiff/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

install(TARGETS opdiff_python LIBRARY DESTINATION ${OPDIFF_PYTHON_DIR})
install(DIRECTORY opdiff/ DESTINATION ${OPDIFF_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
