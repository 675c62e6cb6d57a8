/* The file image.bin: this header, and then memory of which only the listed spans' pages may be touched. */
#pragma once

#include <stdint.h>

enum { PageBytes = 4096, HeaderBytes = 65536 };

struct Span {
  uint32_t offset;
  uint32_t bytes;
  uint32_t writable;
};

struct Header {
  uint32_t imageBytes;
  uint32_t regions[3];
  int32_t status;
  uint32_t spanCount;
  struct Span spans[];
};

typedef int Entry(const uint8_t*, uint8_t*, uint8_t*);
Entry model;
__attribute__((weak)) Entry model_reset;

static inline void infer(struct Header* header) {
  uint8_t* regions[3];
  for (int i = 0; i < 3; ++i) regions[i] = (uint8_t*)header + header->regions[i];
  header->status = model_reset ? model_reset(regions[0], regions[1], regions[2]) : 0;
  if (header->status == 0) header->status = model(regions[0], regions[1], regions[2]);
}
