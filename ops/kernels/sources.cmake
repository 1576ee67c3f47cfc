# The sources that ops/cpu and ops/cuda both compile. Those in the subfolders launch no kernel of their own, so they are
# always C++, which compiles several times faster than CUDA.
file(GLOB kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
file(GLOB kernel_core_sources CONFIGURE_DEPENDS
  ${CMAKE_CURRENT_LIST_DIR}/core/*.cpp ${CMAKE_CURRENT_LIST_DIR}/composed/*.cpp)
file(GLOB gpu_only_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/ops/cuda/*.cu)
