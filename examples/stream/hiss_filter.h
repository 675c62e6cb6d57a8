#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "hiss.h"

/// One channel of the model, for an audio thread: it never allocates or locks. Channels share the weights, and each has
/// its own history.
class HissFilter {
 public:
  /// In samples: how far the model looks ahead. Blocks add nothing to it.
  static constexpr size_t latency = HISS_clean_DELAY;

  HissFilter() { reset(); }

  /// Forgets the past, as when playback jumps.
  void reset() { hiss_reset(hiss_weights, tensors_, activations_); }

  /// In place, for a block of any length.
  void process(float* samples, size_t count) {
    for (size_t done = 0; done < count;) {
      const size_t length = std::min<size_t>(count - done, HISS_noisy_ELEMENTS);
      std::copy_n(samples + done, length, tensor<float>(HISS_noisy));
      *tensor<int32_t>(HISS_noisy_length) = static_cast<int32_t>(length);
      hiss(hiss_weights, tensors_, activations_);
      std::copy_n(tensor<float>(HISS_clean), length, samples + done);
      done += length;
    }
  }

 private:
  template <typename Element>
  Element* tensor(size_t offset) {
    return reinterpret_cast<Element*>(tensors_ + offset);
  }

  alignas(HISS_MEM_ALIGN) uint8_t tensors_[HISS_MUTABLE_MEM_SIZE];
  // A region's size may be 0, which an array's may not.
  alignas(HISS_MEM_ALIGN) uint8_t activations_[HISS_ACTIVATIONS_MEM_SIZE + 1];
};
