find_package(GTest REQUIRED)

ingot_test(support ingot_support)

ingot_test(memory ingot_memory)

ingot_test(graph ingot_graph)
target_compile_definitions(graph_tests PRIVATE INGOT_CASES="${CMAKE_CURRENT_SOURCE_DIR}/graph/cases")

ingot_test(import ingot_import)
target_compile_definitions(import_tests PRIVATE INGOT_OPERATOR_MANUAL="${PROJECT_SOURCE_DIR}/docs/operators.md")

ingot_test(optimize ingot_optimize)
target_compile_definitions(optimize_tests PRIVATE INGOT_CASES="${CMAKE_CURRENT_SOURCE_DIR}/optimize/cases")

ingot_test(schedule ingot_schedule)

ingot_test(codegen ingot_run)

ingot_test(kernels ingot_run ingot_optimize)
target_sources(kernels_tests PRIVATE optimize/random_graph.cpp optimize/same_results.cpp)
set_source_files_properties(kernels/guarded_run.cpp PROPERTIES
  COMPILE_DEFINITIONS INGOT_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
ingot_shard(kernels 6)

ingot_test(cycles ingot_settings)
foreach(part flash pipeline thumb)
  target_sources(cycles_tests PRIVATE ${PROJECT_SOURCE_DIR}/src/cycles/${part}.cpp)
endforeach()

ingot_test(bundle ingot_bundle)

ingot_test(run ingot_run)

ingot_test(api ingot_api)
target_compile_definitions(api_tests PRIVATE INGOT_EXAMPLES="${PROJECT_SOURCE_DIR}/examples")

add_subdirectory(fuzz)

# Two types of one name in different headers break C++'s one-definition rule silently, unless one unit sees both.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/*.h ${PROJECT_SOURCE_DIR}/src/*.h)
list(FILTER headers EXCLUDE REGEX "/src/(bundle/shipped|run/driver)/")
list(TRANSFORM headers REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN headers "" includes)
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${includes}" @ONLY)
add_library(all_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp)
target_link_libraries(all_headers PRIVATE ingot_api CLI11::CLI11)
target_include_directories(all_headers SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/generated)
target_compile_options(all_headers PRIVATE -O0)
