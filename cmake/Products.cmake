# What is linked from the layers: one shared library, and the commands over it.

# ingot_library(): makes libingot.so from all the layers so far.
function(ingot_library)
  add_library(ingot_library SHARED)
  add_library(Ingot::Ingot ALIAS ingot_library)
  get_property(layers GLOBAL PROPERTY INGOT_LAYERS)
  foreach(layer IN LISTS layers)
    target_sources(ingot_library PRIVATE $<TARGET_OBJECTS:${layer}>)
  endforeach()
  target_link_libraries(ingot_library PRIVATE ${layers})
  target_include_directories(ingot_library INTERFACE ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(ingot_library INTERFACE cxx_std_20)

  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(ingot_library PRIVATE LINKER:--version-script=${exports},-Bsymbolic-functions,--gc-sections)
  set_target_properties(ingot_library PROPERTIES
    OUTPUT_NAME ingot LINKER_LANGUAGE CXX LINK_DEPENDS ${exports} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  # A wheel cannot hold the links that come with a version.
  if(NOT SKBUILD)
    set_target_properties(ingot_library PROPERTIES SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
endfunction()

add_custom_target(ingot_commands)

# ingot_command(NAME SOURCE...): a program that is built at the top of the build folder, and installed.
function(ingot_command name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE ingot_library ingot_settings)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  ingot_join_sources(${name})
  add_dependencies(ingot_commands ${name})
endfunction()
