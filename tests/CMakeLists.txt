find_package(GTest REQUIRED)

ingot_test(support ingot_support)

ingot_test(memory ingot_memory)

ingot_test(graph ingot_graph)

ingot_test(optimize ingot_optimize)

ingot_test(schedule ingot_schedule)

ingot_test(codegen ingot_run)

ingot_test(kernels ingot_run)

ingot_test(bundle ingot_bundle)

ingot_test(run ingot_run)
