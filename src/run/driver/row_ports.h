/* The ports that go by rows, as the host and the drivers see them: a table, and after it each port's rows in turn. */
#ifndef INGOT_ROW_PORTS_H
#define INGOT_ROW_PORTS_H

#include <stdint.h>

/* Input i is at position 2 * i, and output i after it. One that is not by rows has none. */
struct RowPort {
  uint32_t offset; /* Of its first row, from the start of the table. */
  uint32_t rowBytes;
  uint32_t rows;
  uint32_t next; /* The rows that have been moved, or more than there are once one came out of turn. */
};

/* A whole word at a time where both lie on one, as a profile counts this too. */
static inline void copyRowBytes(uint8_t* to, const uint8_t* from, uint32_t bytes) {
  const uint8_t* const end = from + bytes;
  if (((uintptr_t)to | (uintptr_t)from | bytes) % 4 == 0) {
    for (; from != end; from += 4, to += 4)
      __builtin_memcpy(__builtin_assume_aligned(to, 4), __builtin_assume_aligned(from, 4), 4);
  }
  while (from != end) *to++ = *from++;
}

/* Does the work of either hook, and gives its status. */
static inline int moveRows(struct RowPort* table, int position, uint32_t first, uint32_t count, uint8_t* rows) {
  struct RowPort* port = table + position;
  const int inTurn = first == port->next && first < port->rows && count > 0 && count <= port->rows - first;
  port->next = inTurn ? first + count : UINT32_MAX;
  if (!inTurn) return -1;
  uint8_t* own = (uint8_t*)table + port->offset + first * port->rowBytes;
  copyRowBytes(position % 2 ? own : rows, position % 2 ? rows : own, count * port->rowBytes);
  return 0;
}

#endif
