// Plays an audio host: sends a second of hissing stereo through two filters, in blocks of changing length.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "hiss_filter.h"

namespace {

constexpr size_t rate = 16000;
constexpr size_t longestBlock = 256;
constexpr std::array<double, 2> pitches = {220, 440};

float tone(double pitch, size_t sample) {
  return static_cast<float>(0.4 * std::sin(2 * 3.14159265358979 * pitch * static_cast<double>(sample) / rate));
}

/// As hosts do on their audio threads, since x86 computes slowly with the tiny numbers that a sound fades through.
void flushDenormals() {
#ifdef __SSE__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

/// In decibels, of a signal that lags the tone by `delay` samples.
double signalToNoise(const std::vector<float>& samples, double pitch, size_t delay) {
  double signal = 0;
  double noise = 0;
  for (size_t i = delay; i < samples.size(); ++i) {
    signal += std::pow(tone(pitch, i - delay), 2);
    noise += std::pow(samples[i] - tone(pitch, i - delay), 2);
  }
  return 10 * std::log10(signal / noise);
}

}  // namespace

int main() {
  std::mt19937 random;
  std::normal_distribution<float> noise(0, 0.1F);
  std::array<std::vector<float>, 2> noisy;
  for (size_t channel = 0; channel < 2; ++channel) {
    for (size_t i = 0; i < rate; ++i) noisy[channel].push_back(tone(pitches[channel], i) + noise(random));
  }

  flushDenormals();
  std::array<HissFilter, 2> filters;
  std::array<std::vector<float>, 2> audio = noisy;
  for (size_t done = 0; done < rate;) {
    const size_t block = std::min<size_t>(1 + random() % longestBlock, rate - done);
    for (size_t channel = 0; channel < 2; ++channel) filters[channel].process(&audio[channel][done], block);
    done += block;
  }

  for (size_t channel = 0; channel < 2; ++channel) {
    std::printf("%.0f Hz: signal to noise %.1f dB before, %.1f dB after\n", pitches[channel],
                signalToNoise(noisy[channel], pitches[channel], 0),
                signalToNoise(audio[channel], pitches[channel], HissFilter::latency));
  }
}
