# What scripts/gpu-check needs beyond an installation, as the component that scripts/bundle adds to one.
set(component COMPONENT gpu-check EXCLUDE_FROM_ALL)
install(PROGRAMS ../conformance ../gpu-check ../setup.sh DESTINATION scripts ${component})
install(DIRECTORY ./ DESTINATION scripts/gpu_check ${component} PATTERN __pycache__ EXCLUDE PATTERN *.txt EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/benchmarks DESTINATION . ${component} PATTERN __pycache__ EXCLUDE)

if(NOT OPDIFF_HAVE_CUDA OR SKBUILD)
  return()
endif()

# Built ahead, since a GPU machine may have no compiler.
foreach(source tests/plugins/unruly_gpu.cu examples/cuda/matmul.cu)
  cmake_path(GET source STEM name)
  add_library(gpu_check_${name} MODULE ${PROJECT_SOURCE_DIR}/${source})
  target_link_libraries(gpu_check_${name} PRIVATE opdiff::plugin)
  set_target_properties(gpu_check_${name} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPDIFF_PRIVATE_DIR}/gpu-check)
  install(TARGETS gpu_check_${name} LIBRARY DESTINATION ${OPDIFF_PRIVATE_DIR}/gpu-check ${component})
endforeach()
