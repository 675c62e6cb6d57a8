/* The bundle digits for cortex-m3, written by Ingot. Do not edit. */
#ifndef _GLOW_BUNDLE_DIGITS_H
#define _GLOW_BUNDLE_DIGITS_H

#include <stdint.h>

#ifndef _GLOW_BUNDLE_COMMON_DEFS
#define _GLOW_BUNDLE_COMMON_DEFS
#define GLOW_SUCCESS 0
#elif !defined(GLOW_MEM_ALIGN)
#define INGOT_HAS_BUNDLE_CONFIG
#endif
#ifndef GLOW_MEM_ALIGN
#define GLOW_MEM_ALIGN(size) __attribute__((aligned(size)))
#endif
#ifndef GLOW_GET_ADDR
#define GLOW_GET_ADDR(mutableBaseAddr, placeholderOff) ((uint8_t *)(mutableBaseAddr) + (placeholderOff))
#endif

/* The caller owns three regions, whose sizes in bytes and alignment follow.
 *   constantWeight  holds digits_weights, and is only read.
 *   mutableWeight   holds the tensors below, each dense and row-major at the offset that its first macro gives.
 *   activations     may hold anything, and may be shared by bundles that do not run at once. */
#define DIGITS_CONSTANT_MEM_SIZE 2768
#define DIGITS_MUTABLE_MEM_SIZE 80
#define DIGITS_ACTIVATIONS_MEM_SIZE 544
#define DIGITS_MEM_ALIGN 16

/* No call takes more than 128 bytes of stack. */
#define DIGITS_STACK_SIZE 128

/* An inference leaves its inputs as they were. */
#define DIGITS_INPUTS_SURVIVE 1

/* The weights that belong to this object have the FNV-1a hash 0x6067d01eu. */
#define DIGITS_WEIGHTS_ID 0x6067d01eu

/* Input "image": int8[1, 8, 8, 1], real = SCALE * (stored - ZERO_POINT) */
#define DIGITS_image 0
#define DIGITS_image_TYPE int8_t
#define DIGITS_image_RANK 4
#define DIGITS_image_SHAPE {1, 8, 8, 1}
#define DIGITS_image_ELEMENTS 64
#define DIGITS_image_BYTES 64
#define DIGITS_image_SCALE 0.003921569f
#define DIGITS_image_ZERO_POINT (-128)

/* Output "scores": int8[1, 10], real = SCALE * (stored - ZERO_POINT) */
#define DIGITS_scores 64
#define DIGITS_scores_TYPE int8_t
#define DIGITS_scores_RANK 2
#define DIGITS_scores_SHAPE {1, 10}
#define DIGITS_scores_ELEMENTS 10
#define DIGITS_scores_BYTES 10
#define DIGITS_scores_SCALE 0.00390625f
#define DIGITS_scores_ZERO_POINT (-128)

#ifdef __cplusplus
extern "C" {
#endif

/* The constant region. */
extern const uint8_t digits_weights[];

/* Runs one inference. Gives 0, or another value if it had to stop. */
int digits(const uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations);

/* Reads the whole constant region. Gives 0 if it holds this object's weights, and otherwise 1. */
int digits_check_weights(const uint8_t *constantWeight);

#ifdef __cplusplus
}
#endif

#endif
