cmake_minimum_required(VERSION 3.20)
project(Released C CXX)
find_package(Ingot REQUIRED)
find_package(Threads REQUIRED)

ingot_add_model(digits MODEL digits_int8.tflite WRAPPER)
add_executable(classify main.c)
target_link_libraries(classify PRIVATE digits)

ingot_add_model(kws MODEL kws.tflite WRAPPER SEPARATE_WEIGHTS FLAGS --threads 2)
ingot_add_model(net MODEL net.onnx WRAPPER FLAGS --custom-op Scale=scale --custom-op-result Scale=input0)
add_executable(spot spot.c first_score.c classify.c scale.c)
target_link_libraries(spot PRIVATE kws net Threads::Threads)

add_executable(app main.cpp)
target_link_libraries(app PRIVATE Ingot::Ingot)

add_executable(plan plan.cpp)
target_link_libraries(plan PRIVATE Ingot::Ingot)
