# Chooses the GPU architectures from what CMAKE_CUDA_COMPILER supports. The driver can compile PTX for any later GPU.
#
#   CMAKE_CUDA_ARCHITECTURES     for the backends: those that were asked for, or else the oldest as PTX
#   OPDIFF_CODE_FROM_PTX         nvcc's option that also turns that PTX into machine code for sm_90, where it stands alone
#   OPDIFF_DEVICE_ARCHITECTURES  for the harness's module, which every GPU backend needs: the oldest as PTX in any case

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-arch OUTPUT_VARIABLE supported COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9]+" supported "${supported}")
list(SORT supported COMPARE NATURAL)
list(GET supported 0 oldest_of_toolkit)
list(FILTER supported EXCLUDE REGEX "^[1-5][0-9]$") # The kernels add doubles atomically, which came with sm_60.
list(GET supported 0 oldest)

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(asked "$ENV{CUDAARCHS}")
  if(asked STREQUAL "")
    set(asked ${oldest}-virtual)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${asked}" CACHE STRING "GPU architectures to build for")
endif()

# The local GPU may be too old for the toolkit, or too new. That must not cost the rest of the build.
set(chosen "")
foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
  string(REGEX MATCH "^[0-9]+" number "${architecture}")
  if(number AND NOT number IN_LIST supported)
    message(WARNING "opdiff: the backends cannot be built for sm_${number} with this CUDA Toolkit. In its place comes "
                    "PTX, which runs on sm_${oldest} and later.")
    set(architecture ${oldest}-virtual)
  endif()
  list(APPEND chosen ${architecture})
endforeach()
list(REMOVE_DUPLICATES chosen)
set(CMAKE_CUDA_ARCHITECTURES "${chosen}")

# An H100 is then spared the driver's compiling. To make PTX for it as well would take half as long again.
set(OPDIFF_CODE_FROM_PTX "")
if(chosen STREQUAL "${oldest}-virtual")
  set(OPDIFF_CODE_FROM_PTX --generate-code=arch=compute_${oldest},code=sm_90)
endif()

list(FILTER chosen INCLUDE REGEX "^[0-9]") # A word such as `native` must stand alone.
set(OPDIFF_DEVICE_ARCHITECTURES ${oldest_of_toolkit}-virtual ${chosen})
list(REMOVE_DUPLICATES OPDIFF_DEVICE_ARCHITECTURES)
