# Firmware for QEMU's Cortex-M4 board, whose files are those of the digits example.
cmake_minimum_required(VERSION 3.20)
set(board ${CMAKE_CURRENT_SOURCE_DIR}/../digits)
set(CMAKE_TOOLCHAIN_FILE ${board}/cortex-m4.cmake CACHE FILEPATH "The cross compiler")
project(StripesFirmware LANGUAGES C)

find_package(Ingot REQUIRED)
set(layout TARGET cortex-m4 OPTIMIZE ram UPDATABLE WRAPPER BANKS sram=1K psram=1M@.psram
  FLAGS --input-rows frame --quantized-inputs --quantized-outputs)
ingot_add_model(stripes MODEL first.onnx ${layout})
# Only its weights are used.
ingot_add_model(update MODEL second.onnx SEPARATE_WEIGHTS ${layout})

add_executable(firmware firmware.c ${board}/startup.c)
target_link_libraries(firmware PRIVATE stripes update)
target_link_options(firmware PRIVATE -T${board}/mps2-an386.ld LINKER:--section-start=.psram=0x21000000
  -nostartfiles --specs=nano.specs --specs=rdimon.specs LINKER:--gc-sections)

add_custom_target(run USES_TERMINAL VERBATIM
  COMMAND qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -semihosting
          -kernel $<TARGET_FILE:firmware>)
