#include "driver.h"
#include "semihosting.h"

#define WITH_CSRS(text) ".option push\n.option arch, +zicsr\n" text "\n.option pop\n"

/* The emulator knows the trap by the two instructions around it, which must be uncompressed and in its page. */
__asm__(
    ".pushsection .text.semihost, \"ax\"\n"
    ".balign 16\n"
    ".globl semihost\n"
    "semihost:\n"
    ".option push\n.option norvc\n"
    "slli zero, zero, 31\n ebreak\n srai zero, zero, 7\n"
    ".option pop\n"
    "ret\n"
    ".popsection");

__attribute__((naked, section(".boot"))) void onReset(void) {
  __asm__(WITH_CSRS("la sp, stackTop\n la t0, onFault\n csrw mtvec, t0"));
  /* Switches on the float and vector units. */
  __asm__(WITH_CSRS("li t0, 1 << 13 | 1 << 9\n csrs mstatus, t0"));
  __asm__("tail runMain");
}

void startTicks(void) {}

uint64_t ticks(void) {
  for (;;) {
    uint32_t high, low, highAgain;
    __asm__ volatile(WITH_CSRS("csrr %0, minstreth\n csrr %1, minstret\n csrr %2, minstreth")
                     : "=r"(high), "=r"(low), "=r"(highAgain));
    if (high == highAgain) return (uint64_t)high << 32 | low;
  }
}

void spin(uint32_t trips) { __asm__ volatile("0: addi %0, %0, -1\n bnez %0, 0b" : "+r"(trips)); }
