# libFuzzer targets for the readers. A project of its own, since it needs clang: see scripts/fuzz-readers.
cmake_minimum_required(VERSION 3.22)
project(opdiff_reader_fuzzers LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
get_filename_component(root ../.. ABSOLUTE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include_directories(${root})
link_libraries(fmt::fmt nlohmann_json::nlohmann_json minizip)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -gline-tables-only)
add_link_options(${sanitizers})

# Each group of sources is compiled as one, so that its templates are instrumented once.
function(add_sources target kind)
  cmake_language(CALL add_${kind} ${target} ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

file(GLOB core ${root}/harness/system/*.cpp ${root}/harness/numerics/*.cpp ${root}/harness/definition/*.cpp
     ${root}/harness/inputs/*.cpp)
add_sources(core library OBJECT ${core})

add_executable(fuzz_npy npy.cpp)
target_link_libraries(fuzz_npy core)

file(GLOB cases ${root}/harness/cases/*.cpp)
list(FILTER cases EXCLUDE REGEX "/suite.cpp$")
add_sources(fuzz_cases executable cases.cpp ${cases})
# A case is read only once its op has checked the arguments and worked out the shapes.
file(GLOB ops ${root}/reference/*/*.cpp ${root}/harness/screen/*.cpp)
add_library(ops OBJECT ${ops})
target_link_libraries(fuzz_cases core ops)

add_sources(fuzz_report executable report.cpp ${root}/reports/read.cpp ${root}/reports/printable.cpp)
set(report_parts conclusion.cpp json.cpp spill.cpp staged_file.cpp wording.cpp)
list(TRANSFORM report_parts PREPEND ${root}/reports/)
add_library(report_parts OBJECT ${report_parts})
target_link_libraries(fuzz_report report_parts)
