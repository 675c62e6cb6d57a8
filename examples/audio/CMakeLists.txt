# Firmware for QEMU's Cortex-M4 board, whose files are those of the digits example.
cmake_minimum_required(VERSION 3.20)
set(board ${CMAKE_CURRENT_SOURCE_DIR}/../digits)
set(CMAKE_TOOLCHAIN_FILE ${board}/cortex-m4.cmake CACHE FILEPATH "The cross compiler")
project(WhistleFirmware LANGUAGES C)

find_package(Ingot REQUIRED)
ingot_add_model(whistle MODEL features.onnx THEN classifier.onnx TARGET cortex-m4 OPTIMIZE ram WRAPPER)

add_executable(firmware firmware.c ${board}/startup.c)
target_link_libraries(firmware PRIVATE whistle m)
target_link_options(firmware PRIVATE -T${board}/mps2-an386.ld
  -nostartfiles --specs=nano.specs --specs=rdimon.specs LINKER:--gc-sections)

add_custom_target(run USES_TERMINAL VERBATIM
  COMMAND qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -semihosting
          -kernel $<TARGET_FILE:firmware>)
