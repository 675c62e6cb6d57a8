/* What the function of a custom operator is given. C99 or C++; any number of bundles may share this file.
 *
 *   int scale(const ingot_operator *op) {
 *     const float *x = (const float *)op->inputs[0].data;
 *     float *y = (float *)op->outputs[0].data;
 *     const float by = ingot_real(op, "by", 1.0f);
 *     for (size_t i = 0; i < op->outputs[0].elements; ++i) y[i] = x[i] * by;
 *     return 0;
 *   }
 *
 * Any result but 0 stops the inference, and is what the bundle's entry returns. The bundle's own is 1, for an index out
 * of range. Nothing here may be used after the function has returned. */
#ifndef INGOT_CUSTOM_H
#define INGOT_CUSTOM_H

#include <stddef.h>
#include <stdint.h>

enum ingot_type {
  INGOT_TYPE_ABSENT, /* An optional input that the model leaves out. */
  INGOT_TYPE_BOOL,   /* A byte that is 0 or 1. */
  INGOT_TYPE_INT8,
  INGOT_TYPE_INT16,
  INGOT_TYPE_INT32,
  INGOT_TYPE_INT64,
  INGOT_TYPE_UINT8,
  INGOT_TYPE_UINT16,
  INGOT_TYPE_UINT32,
  INGOT_TYPE_UINT64,
  INGOT_TYPE_FLOAT16,
  INGOT_TYPE_FLOAT32,
  INGOT_TYPE_FLOAT64,
  INGOT_TYPE_STRING /* Of an attribute: the strings lie one after another, each ended by a zero byte. */
};

typedef struct ingot_tensor {
  /* Dense, row-major, and aligned as one element. An input must not be written. An output must be written in full, and
   * overlaps no other operand. */
  void* data;
  const size_t* shape;
  size_t elements;
  size_t bytes;
  int type; /* An ingot_type. */
  int rank;
  /* real = scale * (stored - zero_point), with one pair for the tensor, or one for each index along scale_axis. */
  const float* scales;
  const int32_t* zero_points;
  int scale_count; /* 0 if the tensor is not quantised. */
  int scale_axis;
} ingot_tensor;

/* Integers are int64 and reals float32. A single value is a list of one. */
typedef struct ingot_attribute {
  const void* data;
  const size_t* shape;
  size_t elements;
  size_t bytes;
  int type; /* An ingot_type. */
  int rank;
  const char* name;
} ingot_attribute;

typedef struct ingot_operator {
  const char* type; /* ONNX's operator type, or TFLite's custom code. */
  const ingot_tensor* inputs;
  const ingot_tensor* outputs;
  const ingot_attribute* attributes;
  const uint8_t* options; /* TFLite's, as they are in the model. */
  size_t option_bytes;
  int input_count;
  int output_count;
  int attribute_count;
} ingot_operator;

/* NULL if there is none of that name. */
static inline const ingot_attribute* ingot_find_attribute(const ingot_operator* op, const char* name) {
  for (int i = 0; i < op->attribute_count; ++i) {
    const char* other = op->attributes[i].name;
    size_t at = 0;
    while (name[at] != 0 && name[at] == other[at]) ++at;
    if (name[at] == other[at]) return &op->attributes[i];
  }
  return NULL;
}

/* Each of these gives an attribute's first value, or the fallback if it has none of that kind. */

static inline int64_t ingot_integer(const ingot_operator* op, const char* name, int64_t fallback) {
  const ingot_attribute* found = ingot_find_attribute(op, name);
  return found && found->elements && found->type == INGOT_TYPE_INT64 ? *(const int64_t*)found->data : fallback;
}

/* An integer will do. */
static inline float ingot_real(const ingot_operator* op, const char* name, float fallback) {
  const ingot_attribute* found = ingot_find_attribute(op, name);
  if (!found || !found->elements) return fallback;
  if (found->type == INGOT_TYPE_INT64) return (float)*(const int64_t*)found->data;
  return found->type == INGOT_TYPE_FLOAT32 ? *(const float*)found->data : fallback;
}

static inline const char* ingot_string(const ingot_operator* op, const char* name, const char* fallback) {
  const ingot_attribute* found = ingot_find_attribute(op, name);
  return found && found->elements && found->type == INGOT_TYPE_STRING ? (const char*)found->data : fallback;
}

#endif
