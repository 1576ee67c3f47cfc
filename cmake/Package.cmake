# What a plug-in's build needs of an installation: the headers, and find_package(opdiff).
include(CMakePackageConfigHelpers)

# opdiff.h includes dlpack.h. The copy has a folder of its own, so that it overwrites no one else's, and opdiff's
# headers are there as well, so that one -I does.
get_target_property(dlpack_folders dlpack::dlpack INTERFACE_INCLUDE_DIRECTORIES)
find_file(OPDIFF_DLPACK_HEADER dlpack/dlpack.h HINTS ${dlpack_folders} REQUIRED)
set(headers ${OPDIFF_PRIVATE_DIR}/include)
install(FILES ${OPDIFF_DLPACK_HEADER} DESTINATION ${headers}/dlpack)
install(DIRECTORY include/opdiff DESTINATION ${headers})
install(DIRECTORY include/opdiff DESTINATION include)
install(DIRECTORY examples DESTINATION share/opdiff PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)

set(package lib/cmake/opdiff)
write_basic_package_version_file(${package}/opdiffConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/opdiffConfig.cmake ${package}/opdiffConfig.cmake COPYONLY)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package} DESTINATION lib/cmake)

# The build tree serves as an installation too.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${headers}/dlpack)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/opdiff ${PROJECT_BINARY_DIR}/${headers}/opdiff SYMBOLIC)
file(CREATE_LINK ${OPDIFF_DLPACK_HEADER} ${PROJECT_BINARY_DIR}/${headers}/dlpack/dlpack.h SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/share/opdiff/examples SYMBOLIC)
