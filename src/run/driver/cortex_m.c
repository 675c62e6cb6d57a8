#include "driver.h"
#include "semihosting.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define TICK_CONTROL REGISTER(0xE000E010)
#define TICK_RELOAD REGISTER(0xE000E014)
#define TICK_VALUE REGISTER(0xE000E018)
#define CONFIGURATION REGISTER(0xE000ED14)
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)

enum { TickBits = 24, TickMask = (1 << TickBits) - 1 };

extern uint8_t stackTop[];
static volatile uint32_t tickWraps;

int semihost(int operation, const void* argument) {
  register int first __asm__("r0") = operation;
  register const void* second __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(first) : "r"(second) : "memory");
  return first;
}

static void onTickWrap(void) { ++tickWraps; }

void startTicks(void) {
  TICK_RELOAD = TickMask;
  TICK_VALUE = 0;
  TICK_CONTROL = 7; /* Enabled, with an interrupt, from the processor's clock. */
}

uint64_t ticks(void) {
  for (;;) {
    const uint32_t wraps = tickWraps;
    const uint32_t remaining = TICK_VALUE;
    if (remaining != 0 && wraps == tickWraps) return (uint64_t)wraps << TickBits | (TickMask - remaining);
  }
}

void spin(uint32_t trips) { __asm__ volatile(".syntax unified\n0: subs %0, #1\n bne 0b" : "+l"(trips) : : "cc"); }

void onReset(void) {
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  COPROCESSOR_ACCESS |= 0xF << 20;
#endif
#ifdef TRAP_UNALIGNED
  CONFIGURATION |= 1 << 3;
#endif
  __asm__ volatile("dsb\n isb" : : : "memory");
  runMain();
}

__attribute__((section(".boot"), used)) static const void* const vectors[] = {
    stackTop, onReset, onFault, onFault, onFault, onFault, onFault, onFault, [15] = onTickWrap};
