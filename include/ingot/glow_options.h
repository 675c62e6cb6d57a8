// How Glow reads a model, for firmware that was written against its bundles. `model-compiler` sets these.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

/// What -model-input says of an ONNX input.
struct GlowInput {
  std::string name;
  /// NumPy's name. The bundle converts from it, if it is not the model's. Empty for the model's type and shape.
  std::string dtype;
  std::vector<int64_t> shape;
  std::optional<double> scale;
  int64_t zeroPoint = 0;
};

/// An input of the model, or a tensor that it computes.
struct GlowTensor {
  std::string name;
  std::string placeholder;  ///< Glow's name for it, if it is an input or an output.
  bool isInput = false;
  /// The results of Glow's nodes that may hold it, as "NODE:INDEX" with no serial number. The likeliest is first.
  std::vector<std::string> results;
};

struct GlowModelOptions {
  /// Inputs, states and outputs get Glow's names and shapes, and an unused input is dropped. The rest needs this.
  bool enabled = false;

  /// ONNX: these inputs come first, in this order.
  std::vector<GlowInput> inputs;
  /// ONNX: what each RNN, GRU and LSTM ends with is a state, from which it starts next time.
  bool exportRnnStates = false;

  /// TFLite: the tensors are called tensor0, tensor1 and so on.
  bool renameTensors = false;
  /// TFLite: a quantised softmax is computed in float32, which it also gives where it is an output.
  bool floatSoftmax = false;
  /// TFLite: how far a bias's scale may be from the product of its layer's, as a share of that.
  double biasScaleError = 1e-6;
  /// TFLite: otherwise a bias that is further off is rescaled.
  bool biasScaleErrorIsFatal = true;
  /// TFLite: of an Mfcc whose options name none. By default its input's if that is constant, or else 16000.
  std::optional<double> mfccSampleRate;

  /// Hears of each tensor once the model is read, to match it with Glow's profile.
  std::function<void(const GlowTensor&)> onTensor;
};

}  // namespace ingot
