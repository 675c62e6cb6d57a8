/* What the callbacks of an instrumented bundle can do with a layer. C99 or C++, with only the standard library.
 * Include it after the bundle's header, which declares struct ingot_layer. */
#ifndef INGOT_OBSERVER_H
#define INGOT_OBSERVER_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */

static inline void ingot_print_name(const char* name, FILE* file) {
  for (; *name; ++name) fputc((unsigned char)*name < ' ' || *name == 0x7f ? '?' : *name, file);
}

/* A comma follows each extent, but the last only if `after_last`. Gives the characters written. */
static inline int ingot_print_shape(const struct ingot_operand* operand, int after_last, FILE* file) {
  int length = 0;
  for (uintptr_t axis = 0; axis < operand->rank; ++axis) {
    const int more = after_last || axis + 1 < operand->rank;
    length += fprintf(file, "%lu%s", (unsigned long)operand->shape[axis], more ? ", " : "");
  }
  return length;
}

/* One line, without the weights: net 3 conv "conv1": x float32[1, 8, 8, 3] -> y float32[1, 8, 8, 4] */
static inline void ingot_trace_layer(const struct ingot_layer* layer, FILE* file) {
  fprintf(file, "%s %lu %s \"", layer->entry, (unsigned long)layer->id, layer->kind);
  ingot_print_name(layer->name, file);
  fputs("\":", file);
  for (uintptr_t i = 0; i < layer->inputs + layer->outputs; ++i) {
    const struct ingot_operand* operand = &layer->operands[i];
    if (operand->is_constant) continue;
    fputs(i == layer->inputs ? " -> " : " ", file);
    ingot_print_name(operand->name, file);
    fprintf(file, "%s%s[", *operand->name ? " " : "", operand->dtype);
    ingot_print_shape(operand, 0, file);
    fputc(']', file);
  }
  fputc('\n', file);
}

/* Writes a file that numpy.load reads. Gives 0, or 1 if that fails. */
static inline int ingot_save_operand(const struct ingot_operand* operand, const char* path) {
  const uint16_t one = 1;
  const char* bits = operand->dtype + strcspn(operand->dtype, "0123456789");
  const int element_bytes = *bits == '1' ? 2 : *bits == '3' ? 4 : *bits == '6' ? 8 : 1;
  /* The data begins at a multiple of 64, and an extent takes at most 22 characters. */
  const unsigned start = 64 * (2 + (unsigned)operand->rank * 22 / 64);
  FILE* file = fopen(path, "wb");
  if (!file) return 1;
  int length = fprintf(file, "\223NUMPY%c%c%c%c{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", 1, 0,
                       (int)((start - 10) % 256), (int)((start - 10) / 256), *(const char*)&one ? '<' : '>',
                       operand->dtype[0], element_bytes);
  length += ingot_print_shape(operand, 1, file);
  fprintf(file, "%-*s\n", (int)start - length - 1, ")}");
  const int failed = fwrite(operand->data, 1, operand->bytes, file) != operand->bytes || ferror(file);
  return fclose(file) != 0 || failed;
}

/* Saves all but the weights, as FOLDER/ENTRY.ID.RUN.in0.npy, .out0.npy and so on. Call it after the layer has run. */
static inline void ingot_save_layer(const struct ingot_layer* layer, const char* folder, unsigned long run) {
  for (uintptr_t i = 0; i < layer->inputs + layer->outputs; ++i) {
    const int is_input = i < layer->inputs;
    char path[1024];
    if (layer->operands[i].is_constant) continue;
    const int length =
        snprintf(path, sizeof path, "%s/%s.%lu.%lu.%s%lu.npy", folder, layer->entry, (unsigned long)layer->id, run,
                 is_input ? "in" : "out", (unsigned long)(is_input ? i : i - layer->inputs));
    if (length < 0 || length >= (int)sizeof path || ingot_save_operand(&layer->operands[i], path)) perror(path);
  }
}

struct ingot_run_count {
  const char* entry;
  uintptr_t id;
  unsigned long runs;
};

/* How often the layer has been counted before. `counts` starts as zeros, and has room for every observed layer. */
static inline unsigned long ingot_count_run(const struct ingot_layer* layer, struct ingot_run_count* counts) {
  while (counts->entry && (counts->id != layer->id || strcmp(counts->entry, layer->entry) != 0)) ++counts;
  counts->entry = layer->entry;
  counts->id = layer->id;
  return counts->runs++;
}

/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
