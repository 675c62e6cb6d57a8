#include "driver.h"

#include "job.h"

typedef int Entry(const uint8_t*, uint8_t*, uint8_t*);
Entry model;
__attribute__((weak)) Entry model_reset;

#if defined(__x86_64__)
#define READ_STACK_POINTER "mov %%rsp, %0"
#elif defined(__riscv)
#define READ_STACK_POINTER "mv %0, sp"
#else
#define READ_STACK_POINTER "mov %0, sp"
#endif

enum { PaintedWords = 16 * 1024 };
static const uint32_t paint = 0xC5A3C5A3;

/* Paints the stack below itself, to find how deep the entry goes. */
__attribute__((noinline)) static void call(Entry* entry, uint8_t* image) {
  struct Job* job = (struct Job*)image;
  volatile uint32_t* top;
  __asm__ volatile(READ_STACK_POINTER : "=r"(top) : : "memory");
  volatile uint32_t* deepest = top - PaintedWords;
  for (volatile uint32_t* word = deepest; word < top; ++word) *word = paint;

  job->status = entry(image + job->regions[0], image + job->regions[1], image + job->regions[2]);

  while (deepest < top && *deepest == paint) ++deepest;
  const uint32_t bytes = (top - deepest) * sizeof *top;
  if (bytes > job->stackBytes) job->stackBytes = bytes;
}

#ifdef PROFILE
static uint64_t* layerTicks;
static uint64_t layerStart;
static uint64_t hookTicks;

__attribute__((noinline)) void ingot_before_layer(int layer) {
  (void)layer;
  layerStart = ticks();
}

__attribute__((noinline)) void ingot_after_layer(int layer) { layerTicks[layer] += ticks() - layerStart - hookTicks; }

static void calibrate(struct Job* job) {
  static uint64_t measured[2];
  layerTicks = measured;
  startTicks();
  ingot_before_layer(0);
  ingot_after_layer(0);
  hookTicks = measured[0];
  ingot_before_layer(1);
  spin(CalibrationInstructions / 2);
  ingot_after_layer(1);
  job->calibrationTicks = measured[1];
  layerTicks = (uint64_t*)(job + 1);
}
#endif

int main(void) {
  uint8_t* image = readImage();
  struct Job* job = (struct Job*)image;
#ifdef PROFILE
  calibrate(job);
#endif
  if (job->resetFirst) call(model_reset, image);
  if (job->status == 0) call(model, image);
  writeImage(image, job->imageBytes);
  return 0;
}
