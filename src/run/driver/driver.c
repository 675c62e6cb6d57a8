#include "driver.h"

#include "hooks.h"
#include "job.h"
#include "regions.h" /* Written for each program. */

#define PARAMETER(i) uint8_t*
#define ARGUMENT(i) image + job->regions[i]

typedef int Entry(EACH_REGION(PARAMETER));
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

/* The model of cycles knows these two by name, and sees which byte they read. */
#ifdef PROFILE
__attribute__((noipa)) void signalEntry(const volatile uint8_t* image) { (void)*image; }
__attribute__((noipa)) void signalCall(const volatile uint8_t* imagePlusCall) { (void)*imagePlusCall; }
static const uint8_t* signalled;
#endif

/* Paints the stack below itself, to find how deep the entry goes. */
__attribute__((noinline)) static void call(Entry* entry, uint8_t* image) {
  struct Job* job = (struct Job*)image;
  volatile uint32_t* top;
  __asm__ volatile(READ_STACK_POINTER : "=r"(top) : : "memory");
  volatile uint32_t* deepest = top - PaintedWords;
  for (volatile uint32_t* word = deepest; word < top; ++word) *word = paint;

#ifdef PROFILE
  signalEntry(signalled = image);
#endif
  job->status = entry(EACH_REGION(ARGUMENT));

  while (deepest < top && *deepest == paint) ++deepest;
  const uint32_t bytes = (top - deepest) * sizeof *top;
  if (bytes > job->stackBytes) job->stackBytes = bytes;
}

#ifdef PROFILE
static struct Tally {
  uint64_t ticks;
  uint64_t runs;
}* tallies;
static uint64_t started;
static uint64_t timerTicks;

__attribute__((noinline)) void ingot_start_timer(int call) {
  (void)call;
  started = ticks();
}

__attribute__((noinline)) void ingot_stop_timer(int call) {
  const uint64_t taken = ticks() - started - timerTicks;
  tallies[call].ticks += taken;
  ++tallies[call].runs;
  if (signalled) signalCall(signalled + call);
}

static void calibrate(struct Job* job) {
  static struct Tally measured[2];
  tallies = measured;
  startTicks();
  ingot_start_timer(0);
  ingot_stop_timer(0);
  timerTicks = measured[0].ticks;
  ingot_start_timer(1);
  spin(CalibrationInstructions / 2);
  ingot_stop_timer(1);
  job->calibrationTicks = measured[1].ticks;
  tallies = (struct Tally*)(job + 1);
}
#endif

int main(void) {
  uint8_t* image = readImage();
  struct Job* job = (struct Job*)image;
  rowPorts = (struct RowPort*)(image + job->rowPorts);
#ifdef PROFILE
  calibrate(job);
#endif
  if (job->resetFirst) call(model_reset, image);
  if (job->status == 0) call(model, image);
  writeImage(image, job->imageBytes);
  return 0;
}
