# scripts/gpu_check builds unruly_gpu.cu, since an installation needs it too.
add_library(unruly MODULE unruly.c)
target_link_libraries(unruly PRIVATE opdiff::plugin)
set_target_properties(unruly PROPERTIES PREFIX "")
