if(NOT OPDIFF_HAVE_CUDA)
  return() # Dependencies.cmake has said so.
endif()

find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV CUDNN_ROOT PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9
  HINTS ${CUDAToolkit_LIBRARY_DIR} ENV CUDNN_ROOT PATH_SUFFIXES lib lib64)
if(NOT (CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY))
  message(STATUS "opdiff: building without cuDNN 9, so the cudnn backend is left out")
  return()
endif()

file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_graph.h has_nan_note REGEX CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP)
if(NOT has_nan_note)
  message(STATUS "opdiff: this cuDNN is older than 9.1, so the cudnn backend is left out")
  return()
endif()

# An object library, so that the tests link the very code that the backend runs.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(opdiff_cudnn_objects OBJECT ${sources})
target_include_directories(opdiff_cudnn_objects SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR})
target_link_libraries(opdiff_cudnn_objects PUBLIC opdiff_common ${CUDNN_LIBRARY} CUDA::cudart)

opdiff_add_module(cudnn)
target_link_libraries(opdiff_cudnn PRIVATE opdiff_cudnn_objects)
opdiff_compile_together(opdiff_cudnn_objects)
target_compile_options(opdiff_cudnn_objects PRIVATE $<$<CONFIG:Release>:-Og>) # It only plans; the library computes.
