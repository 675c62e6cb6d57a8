# What a wheel holds beyond an ordinary installation. Part of Install.cmake.

install(TARGETS ingot_native LIBRARY DESTINATION .)
set_target_properties(ingot_native PROPERTIES INSTALL_RPATH $ORIGIN/lib)
set_target_properties(ingot_library PROPERTIES INSTALL_RPATH $ORIGIN)

# Debian has no archive of fmt.
get_target_property(fmt_type fmt::fmt TYPE)
if(fmt_type STREQUAL SHARED_LIBRARY)
  get_target_property(fmt_file fmt::fmt LOCATION)
  install(FILES ${fmt_file} DESTINATION lib RENAME $<TARGET_SONAME_FILE_NAME:fmt::fmt>)
endif()

# Where pip may put the package, from the folder above its commands. The last is for pip's --target.
set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
set(places lib/${python}/site-packages/ingot lib/${python}/dist-packages/ingot lib64/${python}/site-packages/ingot ingot)

# The commands on the PATH are the programs themselves, so that they start without Python.
foreach(place IN LISTS places)
  set_property(TARGET ${commands} APPEND PROPERTY INSTALL_RPATH $ORIGIN/../${place}/lib)
endforeach()
install(TARGETS ${commands} DESTINATION ${SKBUILD_SCRIPTS_DIR})

# find_package looks beside each bin folder on the PATH, and is sent on from there.
configure_file(cmake/package/ForwardingConfig.cmake.in package/forwarding/IngotConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/forwarding/IngotConfig.cmake ${version_file}
  DESTINATION ${SKBUILD_DATA_DIR}/${package_folder})
