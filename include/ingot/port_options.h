#pragma once

#include <map>
#include <string>
#include <vector>

namespace ingot {

/// The model expects (pixel - mean) / deviation. Each has one number, or one for each channel.
struct PixelOptions {
  std::vector<double> mean{0};
  std::vector<double> deviation{255};
};

/// Other forms for a model's inputs and outputs. The bundle converts.
struct PortOptions {
  /// Quantised ones as float32. It is rounded to the nearest count, with ties as in the model's format, and saturates.
  bool floatInputs = false;
  bool floatOutputs = false;
  /// uint8 as int8, with the zero point lowered by 128.
  bool uint8AsInt8 = false;
  /// A float port that the model only quantises, or has only dequantised, as that integer tensor.
  bool quantizedInputs = false;
  bool quantizedOutputs = false;
  /// The names of images whose channels come last, though the model has them first.
  std::vector<std::string> channelsLast;
  /// By input name: images that are raw uint8 pixels.
  std::map<std::string, PixelOptions> pixels;
};

}  // namespace ingot
