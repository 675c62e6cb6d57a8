#include "kws_instance.h"

float firstScore(const float *features) {
  for (size_t i = 0; i < sizeof kws_input / sizeof *kws_input; ++i) kws_input[i] = kws_quantize_input(features[i]);
  kws_run();
  return kws_dequantize_output(kws_output[0]);
}
