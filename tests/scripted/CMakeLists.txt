add_library(opdiff_scripted MODULE backend.cpp)
target_link_libraries(opdiff_scripted PRIVATE opdiff::plugin)
set_target_properties(opdiff_scripted PROPERTIES PREFIX "" OUTPUT_NAME scripted)

add_library(opdiff_pretend_gpu MODULE pretend_gpu.cpp)
target_link_libraries(opdiff_pretend_gpu PRIVATE opdiff_device)
set_target_properties(opdiff_pretend_gpu PROPERTIES PREFIX "" OUTPUT_NAME pretend_gpu)
