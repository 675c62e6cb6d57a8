/* Names four sounds from their 16 kHz samples. One call computes the features and the class. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "whistle_instance.h"

enum { Rate = 16000, Samples = 8000, Classes = 4 };
static const char* const names[Classes] = {"noise", "steady", "rising", "falling"};

/* Stands for a microphone: a whistle that glides from one pitch to another, in noise. */
static void record(int16_t* samples, float level, float fromHertz, float toHertz) {
  float turns = 0;
  for (int i = 0; i < Samples; ++i) {
    turns += (fromHertz + (toHertz - fromHertz) * (float)i / Samples) / Rate;
    turns -= floorf(turns);
    samples[i] = (int16_t)(level * sinf(6.2831853f * turns) + (float)(rand() % 2001 - 1000));
  }
}

int main(void) {
  static const float sounds[Classes][3] = {{0, 0, 0}, {6000, 1000, 1000}, {6000, 700, 1300}, {6000, 2000, 1100}};
  int mistakes = 0;
  for (int sound = 0; sound < Classes; ++sound) {
    record(whistle_input, sounds[sound][0], sounds[sound][1], sounds[sound][2]);
    if (whistle_run() != 0) return 1;

    int best = 0;
    for (int i = 1; i < Classes; ++i) best = whistle_output[i] > whistle_output[best] ? i : best;
    printf("played %s, heard %s (%d%%)\n", names[sound], names[best], (int)(100 * whistle_output[best]));
    mistakes += best != sound;
  }
  return mistakes;
}
