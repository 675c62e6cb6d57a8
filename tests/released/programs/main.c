/* main.c */
#include <stdio.h>
#include "digits_instance.h"

int main(void) {
  for (int i = 0; i < 64; ++i) digits_input[i] = digits_quantize_input(i % 8 == 3 || i % 8 == 4); /* An upright bar. */
  digits_run();
  printf("P(1) = %.1f\n", digits_dequantize_output(digits_output[1]));
}
