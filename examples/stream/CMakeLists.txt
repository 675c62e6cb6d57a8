cmake_minimum_required(VERSION 3.20)
project(Stream LANGUAGES CXX)

find_package(Ingot REQUIRED)
ingot_add_model(hiss MODEL hiss.onnx STREAMS noisy:2=1..64)

add_executable(stream main.cpp)
target_compile_features(stream PRIVATE cxx_std_17)
target_link_libraries(stream PRIVATE hiss)
