# Compiles the model in float and in int8, links both into classify.c, and runs that here and on an emulated Cortex-M4.
INGOT ?= ../../build/ingot
OUT ?= ../../build/demo
FLAGS := -std=c99 -O2 -Wall -Wextra
CORTEX_M4 := -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
BOARD := startup.c -T mps2-an386.ld -nostartfiles --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections

.PHONY: all host cortex-m4
.NOTPARALLEL:
.SECONDARY:

all: host cortex-m4

host: $(OUT)/host/digits_float.o $(OUT)/host/digits_int8.o
	$(CC) $(FLAGS) -I $(OUT)/host classify.c $^ -o $(OUT)/host/classify
	$(OUT)/host/classify

cortex-m4: $(OUT)/cortex-m4/digits_float.o $(OUT)/cortex-m4/digits_int8.o
	arm-none-eabi-gcc $(FLAGS) $(CORTEX_M4) $(BOARD) -I $(OUT)/cortex-m4 classify.c $^ -o $(OUT)/cortex-m4/classify.elf
	qemu-system-arm -M mps2-an386 -display none -monitor none -serial none -semihosting -kernel $(OUT)/cortex-m4/classify.elf

$(OUT)/%/digits_float.o: digits.onnx $(INGOT)
	$(INGOT) compile $< -o $(@D) --name digits_float --target $*

$(OUT)/%/digits_int8.o: digits.onnx samples.npz $(INGOT)
	$(INGOT) compile $< -o $(@D) --name digits_int8 --target $* --quantize int8 --calibration samples.npz
