/* QEMU's `sim` machine, whose trap takes the system calls of Unix. */
#include "driver.h"
#include "semihosting.h"

enum { SimExit = 1, SimRead = 3, SimWrite = 4, SimOpen = 5, SimClose = 6, SimSeek = 19 };
enum { ReadOnly = 0, WriteOnly = 1, FromStart = 0, FromEnd = 2 };

static int simcall(uintptr_t call, uintptr_t first, uintptr_t second, uintptr_t third) {
  register uintptr_t a2 __asm__("a2") = call;
  register uintptr_t a3 __asm__("a3") = first;
  register uintptr_t a4 __asm__("a4") = second;
  register uintptr_t a5 __asm__("a5") = third;
  __asm__ volatile("simcall" : "+r"(a2), "+r"(a3) : "r"(a4), "r"(a5) : "memory");
  return (int)a2;
}

int semihost(int operation, const void* argument) {
  const uintptr_t* words = argument;
  switch (operation) {
    case Open: return simcall(SimOpen, words[0], words[1] == ForReading ? ReadOnly : WriteOnly, 0);
    case Close: return simcall(SimClose, words[0], 0, 0);
    case Read: return (int)words[2] - simcall(SimRead, words[0], words[1], words[2]);
    case Write: return (int)words[2] - simcall(SimWrite, words[0], words[1], words[2]);
    case Length: {
      const int bytes = simcall(SimSeek, words[0], 0, FromEnd);
      return bytes + simcall(SimSeek, words[0], 0, FromStart);
    }
    case Print: {
      const char* text = argument;
      while (*text) simcall(SimWrite, 2, (uintptr_t)text++, 1);
      return 0;
    }
    default: return simcall(SimExit, (uintptr_t)argument != Finished, 0, 0);
  }
}

/* The start of memory doubles as the table of vectors. As after any reset, each exception is a double one. */
__asm__(
    ".pushsection .boot, \"ax\"\n"
    ".globl onReset\n"
    "onReset: j start\n"
    ".org 0x70\n"
    "_call0 onFault\n"
    ".balign 4\n"
    ".literal_position\n"
    "start: movi a2, onReset\n"
    "wsr.vecbase a2\n"
    "movi sp, stackTop\n"
    "call0 runMain\n"
    ".popsection");
