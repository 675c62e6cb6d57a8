#include "kws.h"

GLOW_MEM_ALIGN(KWS_MEM_ALIGN) static const uint8_t weights[KWS_CONSTANT_MEM_SIZE] = {
#include "kws.weights.txt"
};
GLOW_MEM_ALIGN(KWS_MEM_ALIGN) static uint8_t io[KWS_MUTABLE_MEM_SIZE];
GLOW_MEM_ALIGN(KWS_MEM_ALIGN) static uint8_t activations[KWS_ACTIVATIONS_MEM_SIZE];

const int8_t *classify(const int8_t *features) {
  for (int i = 0; i < KWS_input_1_ELEMENTS; ++i) ((int8_t *)(io + KWS_input_1))[i] = features[i];
  return kws(weights, io, activations) == 0 ? (const int8_t *)(io + KWS_Identity) : 0;
}
