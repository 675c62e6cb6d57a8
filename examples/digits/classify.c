/* Classifies one handwritten digit with the float bundle and with the int8 one. */
#include <stdint.h>
#include <stdio.h>

#include "digits_float.h"
#include "digits_int8.h"
#include "sample.h"

static int classifyInFloat(void) {
  GLOW_MEM_ALIGN(DIGITS_FLOAT_MEM_ALIGN)
  static const uint8_t constants[DIGITS_FLOAT_CONSTANT_MEM_SIZE] = {
#include "digits_float.weights.txt"
  };
  GLOW_MEM_ALIGN(DIGITS_FLOAT_MEM_ALIGN) static uint8_t tensors[DIGITS_FLOAT_MUTABLE_MEM_SIZE];
  GLOW_MEM_ALIGN(DIGITS_FLOAT_MEM_ALIGN) static uint8_t activations[DIGITS_FLOAT_ACTIVATIONS_MEM_SIZE];

  float* image = (float*)(tensors + DIGITS_FLOAT_image);
  for (int i = 0; i < Side * Side; ++i) image[i] = (float)sample[i] / FullInk;
  if (digits_float(constants, tensors, activations) != GLOW_SUCCESS) return 0;
  return report("float", (const float*)(tensors + DIGITS_FLOAT_scores));
}

static int classifyInInt8(void) {
  GLOW_MEM_ALIGN(DIGITS_INT8_MEM_ALIGN)
  static const uint8_t constants[DIGITS_INT8_CONSTANT_MEM_SIZE] = {
#include "digits_int8.weights.txt"
  };
  GLOW_MEM_ALIGN(DIGITS_INT8_MEM_ALIGN) static uint8_t tensors[DIGITS_INT8_MUTABLE_MEM_SIZE];
  GLOW_MEM_ALIGN(DIGITS_INT8_MEM_ALIGN) static uint8_t activations[DIGITS_INT8_ACTIVATIONS_MEM_SIZE];

  int8_t* image = (int8_t*)(tensors + DIGITS_INT8_image);
  for (int i = 0; i < Side * Side; ++i) {
    const int level = (int)((float)sample[i] / FullInk / DIGITS_INT8_image_SCALE + 0.5f);
    image[i] = (int8_t)(level + DIGITS_INT8_image_ZERO_POINT);
  }
  if (digits_int8(constants, tensors, activations) != GLOW_SUCCESS) return 0;

  const int8_t* levels = (const int8_t*)(tensors + DIGITS_INT8_scores);
  float scores[Classes];
  for (int i = 0; i < Classes; ++i) {
    scores[i] = DIGITS_INT8_scores_SCALE * (float)(levels[i] - DIGITS_INT8_scores_ZERO_POINT);
  }
  return report("int8", scores);
}

int main(void) {
  for (int i = 0; i < Side * Side; ++i) {
    const char shade = " .+#@"[sample[i] / 4];
    printf("%c%c%s", shade, shade, i % Side == Side - 1 ? "\n" : "");
  }
  const int right = classifyInFloat() + classifyInInt8();
  return right == 2 ? 0 : 1;
}
