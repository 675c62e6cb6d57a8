/* What an application defines for the entry to call. Only driver.c includes this. */
#include "row_ports.h"

static struct RowPort* rowPorts;

int model_read_rows(int input, int first, int count, void* rows) {
  return moveRows(rowPorts, 2 * input, first, count, rows);
}

int model_write_rows(int output, int first, int count, const void* rows) {
  return moveRows(rowPorts, 2 * output + 1, first, count, (uint8_t*)rows);
}

int model_yield(void) { return 0; }

int model_start_copy(void* to, const void* from, int bytes) {
  copyRowBytes(to, from, bytes);
  return 0;
}

int model_finish_copy(void) { return 0; }
