add_library(ingot_settings INTERFACE)
target_include_directories(ingot_settings INTERFACE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(ingot_settings INTERFACE fmt::fmt)
# Constant folding must round as written, on every host.
target_compile_options(ingot_settings INTERFACE -ffp-contract=off)
target_compile_options(ingot_settings INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare $<$<BOOL:${INGOT_WARNINGS_AS_ERRORS}>:-Werror>)

# Clang reports the deprecated functions that GCC 12's own std::stable_sort calls.
target_compile_options(ingot_settings INTERFACE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
# Otherwise GCC inlines no exported function of a shared library.
target_compile_options(ingot_settings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)

# ingot_layer(NAME LIBRARY...): the sources below src/NAME become ingot_NAME, which may use the libraries listed.
function(ingot_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  if(NOT sources)
    add_library(ingot_${name} INTERFACE)
    target_link_libraries(ingot_${name} INTERFACE ingot_settings ${ARGN})
    return()
  endif()
  add_library(ingot_${name} STATIC ${sources})
  target_link_libraries(ingot_${name} PUBLIC ingot_settings ${ARGN})
  set_target_properties(ingot_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  set_property(GLOBAL APPEND PROPERTY INGOT_LAYERS ingot_${name})
  if(INGOT_PRECOMPILE_HEADERS)
    target_precompile_headers(ingot_${name} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/standard_headers.h)
  endif()
endfunction()

# ingot_test(NAME LIBRARY...): the sources below tests/NAME become the GoogleTest program NAME_tests.
function(ingot_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  if(INGOT_PRECOMPILE_HEADERS)
    target_precompile_headers(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/cmake/standard_headers.h <gmock/gmock.h>)
  endif()
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

# ingot_flatbuffers_schema(TARGET DIR/NAME.fbs): the target's sources may include "DIR/NAME_generated.h".
function(ingot_flatbuffers_schema target schema)
  string(REPLACE ".fbs" "_generated.h" header ${PROJECT_BINARY_DIR}/generated/${schema})
  cmake_path(GET header PARENT_PATH folder)
  add_custom_command(OUTPUT ${header} DEPENDS ${PROJECT_SOURCE_DIR}/src/${schema} VERBATIM
    COMMAND ${FLATC} --cpp --scoped-enums --cpp-field-case-style lower -o ${folder} ${PROJECT_SOURCE_DIR}/src/${schema})
  target_sources(${target} PRIVATE ${header})
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
