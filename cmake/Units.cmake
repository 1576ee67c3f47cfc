# Which sources the compiler is given together, as one unit. Most of a small file's time goes on the standard library's
# and JSON's headers and templates, which a unit reads and instantiates once.

# More would shorten a first build further, but lengthen the build after each edit, and leave cores idle.
set(OPDIFF_FOLDERS_IN_UNIT 3)

# Sets `result` to the name of the unit that has `folder`. The further arguments are all the folders, in order.
function(opdiff_unit_of result folder)
  list(FIND ARGN ${folder} place)
  math(EXPR first "${place} - ${place} % ${OPDIFF_FOLDERS_IN_UNIT}")
  list(SUBLIST ARGN ${first} ${OPDIFF_FOLDERS_IN_UNIT} together)
  list(JOIN together _ name)
  set(${result} ${name} PARENT_SCOPE)
endfunction()

# Compiles a target's sources in units of a few folders each. So names in anonymous namespaces must differ within the
# target. A source with compile options of its own, or with SKIP_UNITY_BUILD_INCLUSION, stays apart.
function(opdiff_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  set(folders "")
  foreach(source IN LISTS sources)
    get_filename_component(path ${source} ABSOLUTE)
    cmake_path(GET path PARENT_PATH parent)
    cmake_path(GET parent FILENAME folder)
    list(APPEND folders ${folder})
  endforeach()
  set(distinct ${folders})
  list(REMOVE_DUPLICATES distinct)
  foreach(source folder IN ZIP_LISTS sources folders)
    opdiff_unit_of(unit ${folder} ${distinct})
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
  endforeach()
endfunction()
