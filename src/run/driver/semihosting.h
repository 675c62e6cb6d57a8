/* Files and exit for a board, through the emulator. */
#ifndef INGOT_SEMIHOSTING_H
#define INGOT_SEMIHOSTING_H

#include <stdint.h>

enum { Open = 1, Close = 2, Print = 4, Write = 5, Read = 6, Length = 12, Exit = 24 };
enum { ForReading = 1, ForWriting = 5 };
enum { Finished = 0x20026, Crashed = 0x20023 };

/* The processor's own file defines this trap. */
int semihost(int operation, const void* argument);

/* Clears .bss, runs main and exits. */
void runMain(void);
void onFault(void);

#endif
