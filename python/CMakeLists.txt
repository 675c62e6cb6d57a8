execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind QUIET CONFIG)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python module needs nanobind:\n  ${Python_EXECUTABLE} -m pip install nanobind\n")
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(ingot_native NB_DOMAIN ingot NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(ingot_native PRIVATE ingot_library ingot_settings)
ingot_join_sources(ingot_native)
target_compile_definitions(ingot_native PRIVATE INGOT_VERSION="${PROJECT_VERSION}")

# With this build folder on Python's path, the package can be imported without installing it.
set(package ${CMAKE_CURRENT_BINARY_DIR}/ingot)
set_target_properties(ingot_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/ingot ingot/*.py)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/ingot/${file} ${package}/${file} SYMBOLIC)
endforeach()
