/* Classifies a digit through the generated wrapper, which owns the model's memory. */
#include "digits_instance.h"
#include "sample.h"

int main(void) {
  for (int i = 0; i < Side * Side; ++i) digits_input[i] = digits_quantize_input((float)sample[i] / FullInk);
  if (digits_run() != 0) return 1;

  float scores[Classes];
  for (int i = 0; i < Classes; ++i) scores[i] = digits_dequantize_output(digits_output[i]);
  return report("firmware", scores) ? 0 : 1;
}
