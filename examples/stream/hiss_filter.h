#pragma once

#include <cstddef>
#include <cstdint>

#include "hiss.h"

/// One channel of the model, for an audio thread: it never allocates or locks. Channels share the weights, and each has
/// its own state.
class HissFilter {
 public:
  static constexpr size_t frame = HISS_noisy_ELEMENTS;
  /// In samples: a frame to collect the input, and the model's own delay.
  static constexpr size_t latency = frame + HISS_history_ELEMENTS / 2;

  HissFilter() { reset(); }

  /// Forgets the past, as when playback jumps.
  void reset() {
    hiss_reset(hiss_weights, tensors_, activations_);
    for (size_t i = 0; i < frame; ++i) output()[i] = 0;
    filled_ = 0;
  }

  /// In place. The host picks the block's length, and the model runs whenever a frame is full.
  void process(float* samples, size_t count) {
    for (size_t i = 0; i < count; ++i) {
      input()[filled_] = samples[i];
      samples[i] = output()[filled_];
      if (++filled_ < frame) continue;
      hiss(hiss_weights, tensors_, activations_);
      filled_ = 0;
    }
  }

 private:
  float* input() { return reinterpret_cast<float*>(tensors_ + HISS_noisy); }
  float* output() { return reinterpret_cast<float*>(tensors_ + HISS_clean); }

  alignas(HISS_MEM_ALIGN) uint8_t tensors_[HISS_MUTABLE_MEM_SIZE];
  // A region's size may be 0, which an array's may not.
  alignas(HISS_MEM_ALIGN) uint8_t activations_[HISS_ACTIVATIONS_MEM_SIZE + 1];
  size_t filled_ = 0;
};
