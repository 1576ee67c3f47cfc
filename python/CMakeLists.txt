# The Python package. In a build, as in an installation, it is the folder lib/opdiff/python/opdiff.

# The scripts keep the frameworks in this environment.
set(cache_home "$ENV{XDG_CACHE_HOME}")
if(NOT cache_home)
  set(cache_home "$ENV{HOME}/.cache")
endif()
if(NOT SKBUILD AND NOT Python_EXECUTABLE AND EXISTS "${cache_home}/opdiff/venv/bin/python")
  set(Python_EXECUTABLE "${cache_home}/opdiff/venv/bin/python")
endif()

find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  if(SKBUILD)
    message(FATAL_ERROR "opdiff: pip needs Python's headers to build this; on Debian they are in python3-dev")
  endif()
  message(STATUS "opdiff: building without the headers of Python 3.10 or later, so the Python package is left out")
  return()
endif()

set(OPDIFF_PYTHON_DIR ${OPDIFF_PRIVATE_DIR}/python/opdiff CACHE STRING "Where the package goes, under the prefix")
set(package ${PROJECT_BINARY_DIR}/${OPDIFF_PRIVATE_DIR}/python/opdiff)

# On the stable ABI, so that this one file serves every Python from 3.10 on.
Python_add_library(opdiff_python MODULE native/call.cpp native/capsule.cpp native/error_model.cpp native/module.cpp
  native/ops.cpp)
target_compile_definitions(opdiff_python PRIVATE Py_LIMITED_API=0x030A0000 PY_SSIZE_T_CLEAN)
target_link_libraries(opdiff_python PRIVATE opdiff_worker)
opdiff_compile_together(opdiff_python)
set_target_properties(opdiff_python PROPERTIES
  OUTPUT_NAME _harness
  SUFFIX .abi3.so
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${package})
target_compile_definitions(opdiff-worker PRIVATE OPDIFF_BUILD_PYTHON="${Python_EXECUTABLE}")

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/opdiff opdiff/*.py opdiff/*.pyi)
foreach(entry ${entries} capturing frameworks graphs recording tasks py.typed)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/opdiff/${entry} ${package}/${entry} SYMBOLIC)
endforeach()

install(TARGETS opdiff_python LIBRARY DESTINATION ${OPDIFF_PYTHON_DIR})
install(DIRECTORY opdiff/ DESTINATION ${OPDIFF_PYTHON_DIR} PATTERN __pycache__ EXCLUDE)
