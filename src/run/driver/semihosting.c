#include "semihosting.h"

#include "driver.h"

extern uint8_t bssStart[], bssEnd[], poolStart[], poolEnd[];

static void leave(uintptr_t reason) {
  for (;;) semihost(Exit, (const void*)reason);
}

static void require(int holds, const char* otherwise) {
  if (holds) return;
  semihost(Print, otherwise);
  leave(Crashed);
}

static uintptr_t openImage(uintptr_t mode) {
  const uintptr_t arguments[] = {(uintptr_t)IMAGE_FILE, mode, sizeof IMAGE_FILE - 1};
  return semihost(Open, arguments);
}

static void transfer(int operation, uintptr_t file, const uint8_t* image, uint32_t bytes) {
  const uintptr_t arguments[] = {file, (uintptr_t)image, bytes};
  require(semihost(operation, arguments) == 0 && semihost(Close, &file) == 0, "cannot transfer the memory image");
}

uint8_t* readImage(void) {
  const uintptr_t file = openImage(ForReading);
  const uint32_t bytes = semihost(Length, &file);
  require(bytes <= (uint32_t)(poolEnd - poolStart), "the model does not fit the emulated board's memory");
  transfer(Read, file, poolStart, bytes);
  return poolStart;
}

void writeImage(const uint8_t* image, uint32_t bytes) { transfer(Write, openImage(ForWriting), image, bytes); }

void runMain(void) {
  for (volatile uint8_t* byte = bssStart; byte < bssEnd; ++byte) *byte = 0;
  main();
  leave(Finished);
}

/* Aligned as a RISC-V trap handler must be. */
__attribute__((aligned(4))) void onFault(void) { require(0, "the processor faulted"); }
