/* The digit that both programs classify. */
#ifndef SAMPLE_H
#define SAMPLE_H

#include <stdint.h>
#include <stdio.h>

/* A 3 from the digits that train.py holds out, with ink from 0 to 16. */
enum { Side = 8, FullInk = 16, Answer = 3, Classes = 10 };
/* clang-format off */
static const uint8_t sample[Side * Side] = {
    0, 1, 12, 15,  5,  0, 0, 0,
    0, 4, 15,  8, 15,  3, 0, 0,
    0, 0,  3,  1, 14,  4, 0, 0,
    0, 0,  4, 14, 16,  1, 0, 0,
    0, 0,  1, 10, 14, 15, 4, 0,
    0, 0,  0,  0,  0, 12, 8, 0,
    0, 4,  8,  4, 10, 16, 4, 0,
    0, 2, 12, 16, 13,  6, 0, 0,
};
/* clang-format on */

/* Prints the best class, and says whether it is the right one. */
static inline int report(const char* model, const float scores[Classes]) {
  int best = 0;
  for (int i = 1; i < Classes; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("%s: it is a %d (%d%% sure)\n", model, best, (int)(100 * scores[best]));
  return best == Answer;
}

#endif
