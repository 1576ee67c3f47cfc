# cuDNN can plan for a GPU that it is only told about, so these run against the real library on any machine.
file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h can_describe_gpu REGEX CUDNN_ATTR_ENGINE_DEVICEPROP)
if(NOT can_describe_gpu)
  message(STATUS "opdiff: this cuDNN is too old to plan without a GPU, so its tests are left out")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(opdiff_cudnn_tests ${sources})
target_link_libraries(opdiff_cudnn_tests PRIVATE opdiff_catch opdiff_cudnn_objects opdiff_cases opdiff_reference
  ${CMAKE_DL_LIBS})
target_compile_definitions(opdiff_cudnn_tests PRIVATE
  OPDIFF_CASES="${PROJECT_SOURCE_DIR}/cases" OPDIFF_DRIVER="${CUDA_cuda_driver_LIBRARY}")
opdiff_compile_together(opdiff_cudnn_tests)
add_test(NAME cudnn COMMAND opdiff_cudnn_tests)
# A process of its own, since it loads a driver's library, after which cuDNN offers other engines for every op.
add_test(NAME cudnn_compiled COMMAND opdiff_cudnn_tests [compiled])
