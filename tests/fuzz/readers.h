// What each fuzzer does with an input. Any of these may refuse it, but must not crash or find a fault in Ingot.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "ingot/error.h"
#include "support/bytes.h"

namespace ingot::fuzz {

using Input = std::span<const std::byte>;

void onnx(Input input);
void tflite(Input input);
/// A model of either format, on through the passes and the kernels.
void compile(Input input);
void ir(Input input);
/// Also an .npz archive.
void npy(Input input);
void csv(Input input);
void calibration(Input input);
/// Of the ranges of tensors, as Glow writes one.
void profile(Input input);
/// A model with a tree ensemble, as far as its kernels' tables.
void trees(Input input);
/// As an update for an updatable bundle, which is then run.
void weights(Input input);

/// Far less than a user has, to keep the fuzzers quick.
constexpr int64_t foldingSteps = 1 << 17;

/// Lets through only the exceptions that are findings.
inline void tolerateRefusal(const std::function<void(Input)>& read, Input input) {
  try {
    read(input);
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Internal) throw;
  }
}

}  // namespace ingot::fuzz
