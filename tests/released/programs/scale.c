/* scale.c */
#include "ingot_custom.h"

int scale(const ingot_operator *op) {
  const float *x = op->inputs[0].data;
  float *y = op->outputs[0].data;
  const float by = ingot_real(op, "by", 1.0f);
  if (op->inputs[0].type != INGOT_TYPE_FLOAT32) return 2;
  for (size_t i = 0; i < op->outputs[0].elements; ++i) y[i] = x[i] * by;
  return 0;
}
