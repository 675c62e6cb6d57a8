/* Starts a C program on a Cortex-M4. Its output and exit status reach the host by semihosting. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

extern char dataImage[], dataStart[], dataEnd[], bssStart[], bssEnd[], stackTop[];
void initialise_monitor_handles(void);
int main(void);

void reset(void) {
  volatile uint32_t* const coprocessorAccess = (volatile uint32_t*)0xE000ED88;
  *coprocessorAccess |= 0xFu << 20; /* Turns the FPU on. */
  __asm__ volatile("dsb; isb" ::: "memory");

  memcpy(dataStart, dataImage, (size_t)(dataEnd - dataStart));
  memset(bssStart, 0, (size_t)(bssEnd - bssStart));
  initialise_monitor_handles();
  exit(main());
}

static void fault(void) { _Exit(2); }

__attribute__((section(".vectors"), used)) static const struct {
  void* stack;
  void (*handlers[3])(void);
} vectors = {stackTop, {reset, fault, fault}};
