/* Files and exit for a board, through the emulator. */
#ifndef INGOT_SEMIHOSTING_H
#define INGOT_SEMIHOSTING_H

#include <stdint.h>

/* The processor's own file defines this trap. */
int semihost(int operation, const void* argument);

/* Clears .bss, runs main and exits. */
void runMain(void);
void onFault(void);

#endif
