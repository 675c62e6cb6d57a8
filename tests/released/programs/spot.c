#include <stdio.h>

#include "ingot_pool.h"
#include "kws.h"
#include "net_instance.h"

float firstScore(const float *features);
const int8_t *classify(const int8_t *features);

GLOW_MEM_ALIGN(KWS_MEM_ALIGN) static const uint8_t weights[KWS_CONSTANT_MEM_SIZE] = {
#include "kws.weights.txt"
};
GLOW_MEM_ALIGN(KWS_MEM_ALIGN) static uint8_t io[KWS_MUTABLE_MEM_SIZE];
GLOW_MEM_ALIGN(KWS_MEM_ALIGN) static uint8_t activations[KWS_ACTIVATIONS_MEM_SIZE];

int main(void) {
  const int8_t *scores = classify((const int8_t[]){-100, 5, 0, 0});
  printf("%.2f %d %d\n", firstScore((const float[]){0.47f, 0, 0, 0}), scores[0], scores[1]);
  if (kws_check_weights(weights) != 0) return 1;

  io[KWS_input_1] = 7;
  static struct ingot_pool pool;
  ingot_pool_start(&pool, KWS_THREADS);  /* The calling thread counts as one. */
  kws_parallel(weights, io, activations, ingot_pool_run, &pool);
  ingot_pool_stop(&pool);

  net_input[0] = 2;
  net_run();
  printf("%d %.1f\n", io[KWS_Identity], net_output[0]);
}
