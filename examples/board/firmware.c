/* Classifies frames that it never holds whole, and takes new weights without being built again. */
#include <stdio.h>

#include "stripes_instance.h"

enum { Kinds = 4 };
static const struct {
  const char* name;
  int down, right;
} kinds[Kinds] = {{"plain", 0, 0}, {"horizontal", 1, 0}, {"vertical", 0, 1}, {"diagonal", 1, 1}};
static int shown;

/* In place of a flash partition that a download has filled. */
GLOW_MEM_ALIGN(STRIPES_MEM_ALIGN)
static uint8_t download[STRIPES_CONSTANT_MEM_SIZE] = {
#include "update.weights.txt"
};

/* In place of a camera. The input's scale is that of the weights in use. */
int stripes_read_rows(int input, int first, int count, void* rows) {
  int8_t* pixel = rows;
  (void)input;
  for (int y = first; y < first + count; ++y) {
    for (int x = 0; x < STRIPES_frame_ROW_BYTES; ++x) {
      const int across = (kinds[shown].down * y + kinds[shown].right * x) / 3;
      *pixel++ = stripes_quantize_input(across % 2 ? 0.4f : -0.4f);
    }
  }
  return 0;
}

static void look(void) {
  for (shown = 0; shown < Kinds && stripes_run() == 0; ++shown) {
    int best = 0;
    for (int i = 1; i < Kinds; ++i) {
      if (stripes_output[i] > stripes_output[best]) best = i;
    }
    printf("shown %s, saw %s\n", kinds[shown].name, kinds[best].name);
  }
}

static void update(void) { puts(stripes_use_weights(download) == 0 ? "update taken" : "update refused"); }

int main(void) {
  printf("%d bytes of SRAM, %d of PSRAM\n", STRIPES_SRAM_BANK_SIZE, STRIPES_PSRAM_BANK_SIZE);
  look();
  download[100] ^= 1; /* One bit is damaged on the way. */
  update();
  download[100] ^= 1;
  update();
  look();
  return 0;
}
