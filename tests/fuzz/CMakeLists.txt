# ingot_fuzzer(NAME READER LIBRARY...): the program fuzz_NAME, which gives its inputs to NAME in readers/READER.cpp.
function(ingot_fuzzer name reader)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzzer.cpp readers/${reader}.cpp)
  target_compile_definitions(fuzz_${name} PRIVATE INGOT_READER=${name} INGOT_ROOT="${PROJECT_SOURCE_DIR}")
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

set(sources ${PROJECT_SOURCE_DIR}/src)
set(profile_reader ${sources}/model_compiler/profile.cpp ${sources}/model_compiler/words.cpp)

# Any build replays the inputs in cases/, and the example models.
file(GLOB readers CONFIGURE_DEPENDS readers/*.cpp)
add_executable(fuzz_tests replay_test.cpp ${readers} ${profile_reader})
target_compile_definitions(fuzz_tests PRIVATE INGOT_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(fuzz_tests PRIVATE -O0)
target_include_directories(fuzz_tests PRIVATE ..)
target_link_libraries(fuzz_tests PRIVATE ingot_api GTest::gtest_main)
ingot_join_sources(fuzz_tests)
add_test(NAME fuzz COMMAND fuzz_tests --gtest_brief=1)

if(NOT INGOT_BUILD_FUZZERS)
  return()
endif()

# Only the layers that a file's contents steer report their coverage, which slows them.
foreach(layer support graph import optimize quantize kernels schedule run api)
  target_compile_options(ingot_${layer} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()

# The importer's schema again, with classes that can be changed and written back.
set(schema ${sources}/import/tflite/schema.fbs)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated/fuzz/mutators)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${schema})
file(READ ${schema} text)
string(REPLACE "ingot.tflite.schema" "ingot.fuzz.editable" text "${text}")
file(CONFIGURE OUTPUT ${generated}/editable.fbs CONTENT "@text@" @ONLY)
add_custom_command(OUTPUT ${generated}/editable_generated.h DEPENDS ${generated}/editable.fbs VERBATIM
  COMMAND ${FLATC} --cpp --scoped-enums --gen-object-api -o ${generated} ${generated}/editable.fbs)

file(GLOB mutators CONFIGURE_DEPENDS mutators/*.cpp)
add_library(mutators OBJECT EXCLUDE_FROM_ALL ${mutators} ${generated}/editable_generated.h)
target_compile_options(mutators PRIVATE -fno-sanitize=undefined)
target_include_directories(mutators PRIVATE ..)
target_include_directories(mutators SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
target_link_libraries(mutators PUBLIC ingot_import)

add_custom_target(fuzzers)
ingot_fuzzer(onnx models mutators)
ingot_fuzzer(tflite models mutators)
ingot_fuzzer(compile compile mutators ingot_api)
ingot_fuzzer(ir ir ingot_graph)
ingot_fuzzer(trees compile mutators ingot_api)
ingot_fuzzer(npy npy ingot_api)
ingot_fuzzer(calibration calibration ingot_api)
ingot_fuzzer(weights weights ingot_api)
ingot_fuzzer(csv csv ingot_memory)
ingot_fuzzer(profile profile ingot_support)

# Coverage of these would only slow the other fuzzers, so they have copies of their own. A folder is one object in its
# library, so it is copied whole.
file(GLOB planner CONFIGURE_DEPENDS ${sources}/memory/*.cpp)
target_sources(fuzz_csv PRIVATE ${planner})
ingot_join_sources(fuzz_csv)
target_sources(fuzz_profile PRIVATE ${profile_reader})
foreach(name csv profile)
  target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
