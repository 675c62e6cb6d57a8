# A layer uses only those above it.
# The planner needs only the errors of support/, and so links without LLVM.
file(GLOB errors support/error.cpp support/guard.cpp)
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
list(REMOVE_ITEM support ${errors})
ingot_layer_of(errors "${errors}")
ingot_layer_of(support "${support}" ingot_errors ingot_llvm)
target_include_directories(ingot_support SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
ingot_layer(memory ingot_errors ${INGOT_CSV})
ingot_layer(graph ingot_support)
ingot_layer(import ingot_graph)
ingot_flatbuffers_schema(ingot_import import/tflite/schema.fbs)
# Otherwise FlexBuffers, which this reads, needs FlatBuffers' shared library for a locale.
set_source_files_properties(import/tflite/custom_options.cpp PROPERTIES
  COMPILE_DEFINITIONS FLATBUFFERS_LOCALE_INDEPENDENT=0)
ingot_layer(target ingot_graph)
ingot_layer(optimize ingot_target)
ingot_layer(quantize ingot_import ingot_optimize)
ingot_layer(kernels ingot_target)
ingot_layer(schedule ingot_kernels ingot_memory)
ingot_layer(lower ingot_schedule)
ingot_layer(codegen ingot_lower ingot_llvm)
target_include_directories(ingot_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
# QEMU loads it, so it is no part of the library, and lies beside that.
file(GLOB cycles CONFIGURE_DEPENDS cycles/*.cpp)
add_library(ingot_cycles MODULE ${cycles})
target_link_libraries(ingot_cycles PRIVATE ingot_settings)
target_link_options(ingot_cycles PRIVATE LINKER:--as-needed)
set_target_properties(ingot_cycles PROPERTIES
  OUTPUT_NAME ingot-cycles LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} CXX_VISIBILITY_PRESET hidden)
ingot_join_sources(ingot_cycles)
ingot_layer(bundle ingot_codegen nlohmann_json::nlohmann_json)
ingot_embed(ingot_bundle shipped_files_generated.h ${CMAKE_CURRENT_SOURCE_DIR}/bundle/shipped)
ingot_embed(ingot_bundle report_files_generated.h ${CMAKE_CURRENT_SOURCE_DIR}/bundle/report/page)
ingot_layer(run ingot_bundle Threads::Threads ${CMAKE_DL_LIBS})
ingot_embed(ingot_run driver_files_generated.h ${CMAKE_CURRENT_SOURCE_DIR}/run/driver)
ingot_layer(glow ingot_import ingot_optimize ingot_bundle)
target_include_directories(ingot_glow SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
ingot_layer(api ingot_quantize ingot_glow ingot_run ${INGOT_MINIZIP} ZLIB::ZLIB)
ingot_library()
add_dependencies(ingot_library ingot_cycles)

# What the two commands share.
file(GLOB console cli/messages.cpp cli/print.cpp cli/signals.cpp cli/terminal.cpp)
add_library(ingot_console OBJECT ${console})
target_link_libraries(ingot_console PRIVATE ingot_settings)
ingot_join_sources(ingot_console)

file(GLOB_RECURSE commands CONFIGURE_DEPENDS cli/*.cpp)
list(REMOVE_ITEM commands ${console})
ingot_command(ingot ${commands})
add_executable(Ingot::compiler ALIAS ingot)
target_link_libraries(ingot PRIVATE ingot_console CLI11::CLI11)
# Optimising CLI11 would take longer than all the parsing that it will ever do.
set_source_files_properties(cli/main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS INGOT_VERSION="${PROJECT_VERSION}")

file(GLOB glow_command CONFIGURE_DEPENDS model_compiler/*.cpp)
ingot_command(model-compiler ${glow_command})
target_link_libraries(model-compiler PRIVATE ingot_console)
set_source_files_properties(model_compiler/main.cpp PROPERTIES COMPILE_DEFINITIONS INGOT_VERSION="${PROJECT_VERSION}")
