find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# A layer uses only those above it.
ingot_layer(support)
ingot_layer(memory ingot_support)
ingot_layer(graph ingot_support)
ingot_layer(import ingot_graph)
ingot_flatbuffers_schema(ingot_import import/tflite/schema.fbs)
ingot_layer(optimize ingot_graph)
ingot_layer(target ingot_graph)
ingot_layer(kernels ingot_target)
ingot_layer(schedule ingot_kernels ingot_memory)
ingot_layer(codegen ingot_schedule LLVM)
target_include_directories(ingot_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
ingot_layer(bundle ingot_codegen nlohmann_json::nlohmann_json)
ingot_layer(run ingot_bundle)
ingot_embed(ingot_run driver_files_generated.h ${CMAKE_CURRENT_SOURCE_DIR}/run/driver)
ingot_layer(api ingot_import ingot_optimize ingot_run)

file(GLOB commands CONFIGURE_DEPENDS cli/*.cpp)
add_executable(ingot ${commands})
target_link_libraries(ingot PRIVATE ingot_api CLI11::CLI11)
set_target_properties(ingot PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Optimising CLI11 would take longer than all the parsing that it will ever do.
set_source_files_properties(cli/main.cpp PROPERTIES
  COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS INGOT_VERSION="${PROJECT_VERSION}")
