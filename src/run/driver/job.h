/* The start of a memory image, as both the host and the drivers see it. Little-endian. */
#ifndef INGOT_JOB_H
#define INGOT_JOB_H

#include <stdint.h>

enum { CalibrationInstructions = 1 << 20 };

struct Job {
  uint32_t imageBytes;
  uint32_t regions[3]; /* Offsets in the image. */
  uint32_t resetFirst;
  /* The driver fills in the rest. */
  int32_t status;
  uint64_t stackBytes;
  uint64_t calibrationTicks; /* What CalibrationInstructions take. */
  /* In a profile, each layer's ticks follow, as uint64_t. */
};

#endif
