/* The start of a memory image, as both the host and the drivers see it. Little-endian. */
#ifndef INGOT_JOB_H
#define INGOT_JOB_H

#include <stdint.h>

enum { CalibrationInstructions = 1 << 20, MostRegions = 16 };

struct Job {
  uint32_t imageBytes;
  uint32_t resetFirst;
  uint32_t regionCount;
  /* The driver fills in these three. */
  int32_t status;
  uint64_t stackBytes;
  uint64_t calibrationTicks; /* What CalibrationInstructions take. */

  uint32_t regions[MostRegions]; /* Offsets in the image. */
  /* In a profile, each call's ticks and runs follow, as two uint64_t. */
};

#endif
