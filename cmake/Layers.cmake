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

# ingot_join_sources(TARGET): its files are compiled folder by folder, since most of the time goes to the headers and
# templates that they share. So a name in an unnamed namespace must be unique in its folder. A file that has flags of
# its own is still compiled alone.
function(ingot_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${INGOT_JOIN_SOURCES} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# ingot_layer(NAME LIBRARY...): the sources below src/NAME become ingot_NAME, which may use the libraries listed.
function(ingot_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  ingot_layer_of(${name} "${sources}" ${ARGN})
endfunction()

# ingot_layer_of(NAME SOURCES LIBRARY...): the same, from a list of sources.
function(ingot_layer_of name sources)
  add_library(ingot_${name} STATIC ${sources})
  target_link_libraries(ingot_${name} PUBLIC ingot_settings ${ARGN})
  set_target_properties(ingot_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  set_property(GLOBAL APPEND PROPERTY INGOT_LAYERS ingot_${name})
  ingot_join_sources(ingot_${name})
endfunction()

# ingot_test(NAME LIBRARY...): the sources below tests/NAME become the GoogleTest program NAME_tests.
function(ingot_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_tests PRIVATE ${ARGN} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_tests PRIVATE -O0)
  ingot_join_sources(${name}_tests)
  add_test(NAME ${name} COMMAND ${name}_tests --gtest_brief=1)
endfunction()

# ingot_shard(NAME COUNT): ctest runs a slow program as that many parts, which can run at once.
function(ingot_shard name count)
  foreach(part RANGE 1 ${count})
    math(EXPR index "${part} - 1")
    set(test ${name})
    if(index)
      set(test ${name}_${part})
      add_test(NAME ${test} COMMAND ${name}_tests --gtest_brief=1)
    endif()
    set_tests_properties(${test} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${count};GTEST_SHARD_INDEX=${index}" LABELS slow COST 100)
  endforeach()
endfunction()

# ingot_flatbuffers_schema(TARGET DIR/NAME.fbs): the target's sources may include "DIR/NAME_generated.h".
function(ingot_flatbuffers_schema target schema)
  string(REPLACE ".fbs" "_generated.h" header ${PROJECT_BINARY_DIR}/generated/${schema})
  cmake_path(GET header PARENT_PATH folder)
  add_custom_command(OUTPUT ${header} DEPENDS ${PROJECT_SOURCE_DIR}/src/${schema} VERBATIM
    COMMAND ${FLATC} --cpp --scoped-enums --cpp-field-case-style lower --reflect-types
      -o ${folder} ${PROJECT_SOURCE_DIR}/src/${schema})
  target_sources(${target} PRIVATE ${header})
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()
