/* Guards the image on an Armv8-M board, where division by zero traps too. The memory protection unit has few regions,
   so a span gets one when it is touched. */
#include "driver.h"
#include "image.h"
#include "semihosting.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define VECTOR_TABLE REGISTER(0xE000ED08)
#define CONFIGURATION REGISTER(0xE000ED14)
#define HANDLER_CONTROL REGISTER(0xE000ED24)
#define FAULT_ADDRESS REGISTER(0xE000ED34)
#define MPU_CONTROL REGISTER(0xE000ED94)
#define MPU_NUMBER REGISTER(0xE000ED98)
#define MPU_BASE REGISTER(0xE000ED9C)
#define MPU_LIMIT REGISTER(0xE000EDA0)
#define MPU_ATTRIBUTES REGISTER(0xE000EDC0)

enum { Regions = 8, NormalMemory = 0x44, TrapDivision = 1 << 4, HandleMemoryFaults = 1 << 16 };

static struct Header* header;
static const struct Span* granted[Regions];
static unsigned grants;

static void allow(unsigned region, uint32_t begin, uint32_t end, int writable) {
  MPU_NUMBER = region;
  MPU_BASE = begin | (writable ? 0 : 4);
  MPU_LIMIT = (end - 32) | 1;
  __asm__ volatile("dsb\n isb" : : : "memory");
}

static void onMemoryFault(void) {
  for (const struct Span* span = header->spans; span < header->spans + header->spanCount; ++span) {
    const uint32_t first = (uint32_t)header + span->offset;
    const uint32_t begin = first & -PageBytes;
    const uint32_t end = (first + span->bytes + PageBytes - 1) & -PageBytes;
    if (span->bytes == 0 || FAULT_ADDRESS < begin || FAULT_ADDRESS >= end) continue;
    for (int region = 1; region < Regions; ++region) {
      if (granted[region] == span) onFault(); /* It has written to a constant. */
    }
    const unsigned region = 1 + grants++ % (Regions - 1);
    granted[region] = span;
    allow(region, begin, end, span->writable);
    return;
  }
  onFault();
}

int main(void) {
  __attribute__((aligned(1024))) static const void* const vectors[] = {0, 0, onFault, onFault, onMemoryFault};
  header = (struct Header*)readImage();
  VECTOR_TABLE = (uint32_t)vectors;
  CONFIGURATION |= TrapDivision;
  HANDLER_CONTROL |= HandleMemoryFaults;
  MPU_ATTRIBUTES = NormalMemory;
  allow(0, 0, (uint32_t)header + HeaderBytes, 1); /* Code and stack lie below the image. */
  MPU_CONTROL = 1;
  infer(header);
  MPU_CONTROL = 0;
  writeImage((uint8_t*)header, header->imageBytes);
  return 0;
}
