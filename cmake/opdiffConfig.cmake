# find_package(opdiff) gives two targets: opdiff::plugin, for a plug-in to link, and opdiff::opdiff, the program.
if(NOT TARGET opdiff::plugin)
  get_filename_component(_opdiff_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(opdiff::plugin INTERFACE IMPORTED)
  target_include_directories(opdiff::plugin INTERFACE "${_opdiff_prefix}/lib/opdiff/include")
  add_executable(opdiff::opdiff IMPORTED)
  set_target_properties(opdiff::opdiff PROPERTIES IMPORTED_LOCATION "${_opdiff_prefix}/bin/opdiff")
  unset(_opdiff_prefix)
endif()
