# A static library opdiff_NAME of the sources in the folder NAME. Further arguments are the libraries that it uses.
function(opdiff_add_part name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_library(opdiff_${name} STATIC ${sources})
  target_link_libraries(opdiff_${name} PUBLIC ${ARGN})
endfunction()

opdiff_add_part(core fmt::fmt)
target_include_directories(opdiff_core PUBLIC ${PROJECT_SOURCE_DIR})
# A fused multiply-add would change the bits of generated inputs. The TLS model keeps the ambient arithmetic cheap.
target_compile_options(opdiff_core PUBLIC
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-semantic-interposition;-ftls-model=initial-exec>")
