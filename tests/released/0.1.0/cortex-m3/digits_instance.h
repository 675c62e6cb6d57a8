/* One instance of the bundle digits in static memory, written by Ingot. Do not edit.
 * Link digits_instance.c and the bundle's object. Fill the inputs, run, and read the outputs. */
#ifndef INGOT_INSTANCE_DIGITS_H
#define INGOT_INSTANCE_DIGITS_H

#include "digits.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The mutable region. The macros below name its arrays. */
union digits_layout {
  uint8_t bytes[80];
  struct { int8_t values[64]; } tensor0;
  struct { uint8_t before[64]; int8_t values[10]; } tensor1;
};
extern union digits_layout digits_memory;

/* "image": int8[1, 8, 8, 1], as a flat array. */
#define digits_input (digits_memory.tensor0.values)
/* Rounds half away from zero, and saturates. NaN gives the zero point. */
static inline int8_t digits_quantize_input(float real) {
  const float steps = real / DIGITS_image_SCALE;
  if (steps <= 0.0f) return (-128);
  if (steps >= 255.0f) return 127;
  const int32_t whole = steps > 0.0f ? (int32_t)steps : 0;
  const float rest = steps - (float)whole;
  return (int8_t)(whole + (rest >= 0.5f) - (rest <= -0.5f) + DIGITS_image_ZERO_POINT);
}

/* "scores": int8[1, 10], as a flat array. */
#define digits_output (digits_memory.tensor1.values)
static inline float digits_dequantize_output(int8_t stored) {
  return DIGITS_scores_SCALE * (float)((int32_t)stored - DIGITS_scores_ZERO_POINT);
}

/* Runs one inference. Gives 0 on success. */
int digits_run(void);

#ifdef __cplusplus
}
#endif

#endif
