# The sources that ops/cpu and ops/cuda both compile. Those in core/ launch no kernel themselves, so are always C++.
file(GLOB kernel_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/*.cpp)
file(GLOB kernel_core_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/core/*.cpp)
