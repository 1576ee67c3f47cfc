find_package(Catch2 REQUIRED)

add_library(opdiff_catch INTERFACE)
target_include_directories(opdiff_catch INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(opdiff_catch INTERFACE OPDIFF_CATCH_VERSION=${Catch2_VERSION_MAJOR})
# Catch2 is slow to optimize. With no optimizing at all, the libraries would call the tests' slow copies of inline code.
target_compile_options(opdiff_catch INTERFACE -Og)
if(TARGET Catch2::Catch2WithMain)
  target_link_libraries(opdiff_catch INTERFACE Catch2::Catch2WithMain)
else() # Catch2 2 may be installed as its header alone.
  add_library(opdiff_catch_main STATIC support/catch_main.cpp)
  target_compile_options(opdiff_catch_main PRIVATE -O0)
  target_link_libraries(opdiff_catch_main PUBLIC Catch2::Catch2)
  target_link_libraries(opdiff_catch INTERFACE opdiff_catch_main)
endif()

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(opdiff_tests ${sources})
opdiff_compile_together(opdiff_tests)
# The kernels have a Tensor and a DType of their own.
file(GLOB of_kernels unit/kernel_*.cpp)
set_source_files_properties(${of_kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(opdiff_tests PRIVATE opdiff_catch opdiff_reference opdiff_fuzz)
# Beside the program, so that it finds lib/opdiff as that does.
set_target_properties(opdiff_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_test(NAME unit COMMAND opdiff_tests)

add_subdirectory(plugins)
add_subdirectory(scripted)
if(OPDIFF_HAVE_CUDA AND CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.5)
  add_subdirectory(emulated_gpu)
endif()
if(TARGET opdiff_cudnn)
  add_subdirectory(cudnn)
endif()

# Never built: it puts the sources that tests and scripts compile themselves where clang-tidy finds them.
file(GLOB sources CONFIGURE_DEPENDS abi/*/*.c fuzz/*.cpp upstream/*.c ../examples/c/*.c)
add_library(opdiff_linted OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(opdiff_linted PRIVATE opdiff_runner)
