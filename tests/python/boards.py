"""Links bundles into firmware for QEMU's Cortex-M4 board, in which every region lies between guards."""

import numpy as np
from c_programs import STRICT, tool
from conftest import ROOT

BOARD = ROOT / "examples" / "digits"

PRELUDE = r"""
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "model.h"

#define CHECK(holds) do { if (!(holds)) { fprintf(stderr, "line %d: %s\n", __LINE__, #holds); exit(1); } } while (0)

enum { GuardBytes = 128, Guard = 0xE3 };
static struct { uint8_t *start; size_t bytes; } regions[32];
static int regionCount;

/* Full of garbage, and aligned to no more than is asked. */
static inline void *guarded(size_t bytes, size_t alignment) {
  GLOW_MEM_ALIGN(1024) static uint8_t memory[1 << 20];
  static size_t used;
  uint8_t *start = memory + used + 1024 + alignment;
  used += (bytes + 4096) / 1024 * 1024;
  memset(start - GuardBytes, Guard, bytes + 2 * GuardBytes);
  memset(start, 0x5B, bytes);
  regions[regionCount].start = start;
  regions[regionCount++].bytes = bytes;
  return start;
}

static inline void *guardedCopy(const void *from, size_t bytes, size_t alignment) {
  return memcpy(guarded(bytes, alignment), from, bytes);
}

static void checkGuards(void) {
  for (int i = 0; i < regionCount; ++i) {
    for (int j = 0; j < GuardBytes; ++j)
      CHECK(regions[i].start[-1 - j] == Guard && regions[i].start[regions[i].bytes + j] == Guard);
  }
}

static void test(void);

int main(void) {
  test();
  checkGuards();
  puts("passed");
  return 0;
}
"""


def as_c(name, data):
    data = data if isinstance(data, bytes) else np.ascontiguousarray(data).tobytes()
    return f"GLOW_MEM_ALIGN(64) const uint8_t {name}[] = {{{','.join(map(str, data))}}};\n"


def run_firmware(folder, source, *, sources=(), flags=(), **arrays):
    """`source` defines test(). It sees the bundle named model, its weights, and each of `arrays` as bytes."""
    arrays.setdefault("weights", (folder / "model.weights.bin").read_bytes())
    (folder / "main.c").write_text(PRELUDE + "".join(as_c(*array) for array in arrays.items()) + source)
    tool(
        *["arm-none-eabi-gcc", "-std=c99", *STRICT, "-O1", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
        *[BOARD / "startup.c", "-T", BOARD / "mps2-an386.ld", "-nostartfiles", "--specs=nano.specs"],
        *["--specs=rdimon.specs", "-Wl,--gc-sections", *flags, "main.c", "model.o", *sources, "-o", "firmware"],
        cwd=folder,
    )
    emulator = ["qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-monitor", "none", "-serial", "none"]
    assert tool(*emulator, "-semihosting", "-kernel", "firmware", cwd=folder) == "passed\n"


def macro(tensor, entry=""):
    return f"MODEL_{entry}{tensor['name']}"
