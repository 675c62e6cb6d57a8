# Firmware for QEMU's Cortex-M4 board.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/cortex-m4.cmake CACHE FILEPATH "The cross compiler")
project(DigitsFirmware LANGUAGES C)

find_package(Ingot REQUIRED)
ingot_add_model(digits MODEL digits.onnx QUANTIZE int8 CALIBRATION samples.npz TARGET cortex-m4 WRAPPER)

add_executable(firmware firmware.c startup.c)
target_link_libraries(firmware PRIVATE digits)
target_link_options(firmware PRIVATE -T${PROJECT_SOURCE_DIR}/mps2-an386.ld
  -nostartfiles --specs=nano.specs --specs=rdimon.specs LINKER:--gc-sections)

add_custom_target(run USES_TERMINAL VERBATIM
  COMMAND qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -semihosting
          -kernel $<TARGET_FILE:firmware>)
