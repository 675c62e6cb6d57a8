/* The start of a memory image, as both the host and the drivers see it. Little-endian. */
#ifndef INGOT_JOB_H
#define INGOT_JOB_H

#include <stdint.h>

enum { CalibrationInstructions = 1 << 20, MostRegions = 32 };

struct Job {
  uint32_t imageBytes;
  uint32_t resetFirst;
  uint32_t regionCount;
  int32_t status;            /* From the driver. */
  uint32_t stackBytes;       /* From the driver. */
  uint32_t rowPorts;         /* The offset of their table. */
  uint64_t calibrationTicks; /* From the driver: what CalibrationInstructions take. */

  uint32_t regions[MostRegions]; /* Offsets in the image. */
  /* In a profile, each call's ticks and runs follow, as two uint64_t. */
};

#endif
