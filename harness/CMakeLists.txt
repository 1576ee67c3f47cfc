# A static library opdiff_NAME of the sources in the folder NAME. Further arguments are the libraries that it uses.
function(opdiff_add_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(opdiff_${name} STATIC ${sources})
  target_link_libraries(opdiff_${name} PUBLIC ${ARGN})
  opdiff_compile_together(opdiff_${name})
endfunction()

opdiff_add_part(system fmt::fmt Threads::Threads)
target_include_directories(opdiff_system PUBLIC ${PROJECT_SOURCE_DIR})
# A fused multiply-add would change the bits of generated inputs. The TLS model keeps the ambient arithmetic cheap.
target_compile_options(opdiff_system PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-semantic-interposition;-ftls-model=initial-exec>")
opdiff_add_part(numerics opdiff_system)
opdiff_add_part(definition opdiff_numerics)

set_source_files_properties(numerics/bulk.cpp compare/screened_check.cpp device/host_jobs.cpp inputs/values.cpp PROPERTIES
  COMPILE_OPTIONS "${OPDIFF_VECTOR_OPTIONS}")
opdiff_add_part(screen opdiff_definition ${CMAKE_DL_LIBS})
target_compile_options(opdiff_screen PRIVATE ${OPDIFF_VECTOR_OPTIONS})
set_source_files_properties(screen/vector_math.cpp PROPERTIES COMPILE_OPTIONS -ffast-math)
opdiff_add_module(blas screen/blas/blas.cpp)
target_link_libraries(opdiff_blas PRIVATE opdiff::openblas)
add_dependencies(opdiff_screen opdiff_blas)

opdiff_add_part(inputs opdiff_definition nlohmann_json::nlohmann_json ${OPDIFF_MINIZIP_LIBRARY})
opdiff_add_part(cases opdiff_inputs nlohmann_json::nlohmann_json)
opdiff_add_part(device opdiff_definition ${CMAKE_DL_LIBS})

if(OPDIFF_HAVE_CUDA)
  opdiff_add_module(cuda_device device/cuda/cuda_device.cu)
  target_compile_options(opdiff_cuda_device PRIVATE --fmad=false) # Inputs must have the same bits as on the host.
  set_target_properties(opdiff_cuda_device PROPERTIES CUDA_ARCHITECTURES "${OPDIFF_DEVICE_ARCHITECTURES}")
endif()

opdiff_add_part(compare opdiff_inputs)
opdiff_add_part(worker opdiff_device opdiff_inputs opdiff::plugin)
opdiff_add_part(runner opdiff_cases opdiff_compare opdiff_worker opdiff_reports)
target_compile_definitions(opdiff_runner PRIVATE OPDIFF_VERSION="${PROJECT_VERSION}")
opdiff_add_part(user_ops opdiff_runner)
opdiff_add_part(fuzz opdiff_user_ops)
opdiff_add_part(selftest opdiff_runner)
opdiff_add_part(bench opdiff_runner)

add_executable(opdiff-worker worker/main/main.cpp)
target_link_libraries(opdiff-worker PRIVATE opdiff_worker)
set_target_properties(opdiff-worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPDIFF_PRIVATE_DIR})

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(opdiff_program ${commands})
opdiff_compile_together(opdiff_program)
# It alone needs CLI11, which is slow to optimize. Options of its own also keep it out of the others' unit.
set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -Og)
target_link_libraries(opdiff_program PRIVATE opdiff_bench opdiff_fuzz opdiff_selftest opdiff_user_ops opdiff_reference CLI11::CLI11)
set_target_properties(opdiff_program PROPERTIES OUTPUT_NAME opdiff RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(opdiff_program opdiff-worker)
file(CREATE_LINK bin/opdiff ${PROJECT_BINARY_DIR}/opdiff SYMBOLIC)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/opdiff)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/cases ${PROJECT_BINARY_DIR}/share/opdiff/cases SYMBOLIC)

# Code that runs once a case or less, and that JSON and flag templates make slow to optimize.
foreach(target opdiff_cases opdiff_worker opdiff_runner opdiff_user_ops opdiff_fuzz opdiff_selftest opdiff_bench
               opdiff_program)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endforeach()

install(TARGETS opdiff_program RUNTIME DESTINATION bin)
install(TARGETS opdiff-worker RUNTIME DESTINATION ${OPDIFF_PRIVATE_DIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/cases DESTINATION share/opdiff)
