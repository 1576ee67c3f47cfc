# An object library, since nothing refers to an op by name: a linker would drop the members of an archive.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
add_library(opdiff_reference OBJECT ${sources})
target_link_libraries(opdiff_reference PUBLIC opdiff_screen)
opdiff_compile_together(opdiff_reference)
set_source_files_properties(attention/attention_block.cpp PROPERTIES COMPILE_OPTIONS "${OPDIFF_VECTOR_OPTIONS}")
