/* Written by Ingot. Do not edit. */
#include "digits_instance.h"

/* Define these to place a region, as in -DDIGITS_ACTIVATIONS_ATTRIBUTE='__attribute__((section(".dtcm")))'. */
#ifndef DIGITS_MUTABLE_ATTRIBUTE
#define DIGITS_MUTABLE_ATTRIBUTE
#endif
#ifndef DIGITS_ACTIVATIONS_ATTRIBUTE
#define DIGITS_ACTIVATIONS_ATTRIBUTE
#endif

GLOW_MEM_ALIGN(DIGITS_MEM_ALIGN) DIGITS_MUTABLE_ATTRIBUTE union digits_layout digits_memory;
GLOW_MEM_ALIGN(DIGITS_MEM_ALIGN) DIGITS_ACTIVATIONS_ATTRIBUTE static uint8_t digits_activations[544];

int digits_run(void) {
  return digits(digits_weights, digits_memory.bytes, digits_activations);
}
