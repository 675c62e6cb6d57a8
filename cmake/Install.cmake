# The commands, the library, its headers and the package files. In a wheel, the prefix is the folder of the Python
# package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_target_property(commands ingot_commands MANUALLY_ADDED_DEPENDENCIES)
install(TARGETS ${commands} ingot_library)
install(TARGETS ingot_cycles LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/ingot TYPE INCLUDE)

# Below share, and with no pointer size in its version file, the package is found by a build for any processor.
set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/Ingot)
set(version_file ${PROJECT_BINARY_DIR}/package/IngotConfigVersion.cmake)
configure_package_config_file(cmake/package/IngotConfig.cmake.in package/IngotConfig.cmake
  INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_BINDIR CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES ${PROJECT_BINARY_DIR}/package/IngotConfig.cmake ${version_file} cmake/package/IngotAddModel.cmake
  DESTINATION ${package_folder})

if(SKBUILD)
  include(cmake/Wheel.cmake)
else()
  set_target_properties(${commands} ingot_library PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET ${commands} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
