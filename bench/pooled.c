/* The parallel entry of a bundle named model, with the plain entry's signature. */
#include "ingot_pool.h"
#include "model.h"

static struct ingot_pool pool;

void start_pool(void) { ingot_pool_start(&pool, MODEL_THREADS); }
void stop_pool(void) { ingot_pool_stop(&pool); }

int run_pooled(const uint8_t* constants, uint8_t* mutables, uint8_t* activations) {
  return model_parallel(constants, mutables, activations, ingot_pool_run, &pool);
}
