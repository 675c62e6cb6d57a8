cmake_minimum_required(VERSION 3.25)
# LLVM's package files run C compile checks.
project(Ingot VERSION 0.1.0 LANGUAGES C CXX)

option(INGOT_BUILD_TESTS "Build the unit tests" ON)
option(INGOT_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)
option(INGOT_PRECOMPILE_HEADERS "Precompile the standard headers" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(fmt REQUIRED)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)
if(INGOT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
