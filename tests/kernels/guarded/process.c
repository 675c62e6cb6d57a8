/* Guards the image in a Linux process. A microcontroller's code runs in QEMU's user mode, without a C library. */
#include "image.h"

#ifndef IMAGE_FILE
#define IMAGE_FILE "image.bin"
#endif

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#if defined(SYS_mmap2)
enum { Open = SYS_openat, Map = SYS_mmap2, Protect = SYS_mprotect };
#else
enum { Open = SYS_openat, Map = SYS_mmap, Protect = SYS_mprotect };
#endif
static long request(long number, long a, long b, long c, long d, long e) { return syscall(number, a, b, c, d, e, 0L); }
#elif defined(__arm__)
enum { Open = 322, Map = 192, Protect = 125 };
long request(long number, long a, long b, long c, long d, long e);
__asm__(
    ".text; .thumb; .global _start; .thumb_func; _start: bl main; movs r7, #1; svc 0\n"
    ".thumb_func; request: push {r4, r5, r7, lr}; mov r7, r0; mov r0, r1; mov r1, r2; mov r2, r3\n"
    "ldr r3, [sp, #16]; ldr r4, [sp, #20]; movs r5, #0; svc 0; pop {r4, r5, r7, pc}");
#else
enum { Open = 56, Map = 222, Protect = 226 };
long request(long number, long a, long b, long c, long d, long e);
__asm__(
    ".text; .global _start; _start: call main; li a7, 93; ecall\n"
    "request: mv a7, a0; mv a0, a1; mv a1, a2; mv a2, a3; mv a3, a4; mv a4, a5; li a5, 0; ecall; ret");
#endif

enum { None = 0, Read = 1, ReadAndWrite = 3 };

static int protect(struct Header* header, uint32_t offset, uint32_t bytes, int access) {
  const uint32_t before = offset % PageBytes;
  return bytes == 0 || request(Protect, (long)header + offset - before, before + bytes, access, 0, 0) == 0;
}

static struct Header* mapImage(void) {
  enum { WorkingFolder = -100, ForUpdate = 2, Shared = 1 };
  const long file = request(Open, WorkingFolder, (long)IMAGE_FILE, ForUpdate, 0, 0);
  const struct Header* start = (struct Header*)request(Map, 0, PageBytes, Read, Shared, file);
  return (struct Header*)request(Map, 0, start->imageBytes, ReadAndWrite, Shared, file);
}

int main(void) {
  struct Header* header = mapImage();
  if (!protect(header, HeaderBytes, header->imageBytes - HeaderBytes, None)) return 1;
  for (const struct Span* span = header->spans; span < header->spans + header->spanCount; ++span) {
    if (!protect(header, span->offset, span->bytes, span->writable ? ReadAndWrite : Read)) return 1;
  }
  infer(header);
  return 0;
}
