// Quantising a float model: what is asked for, and what it cost.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ingot/array.h"

namespace ingot {

/// The type of the activations that convolutions and matrix products read.
enum class Quantize : uint8_t { None, Int8, Int16 };

/// The values that a float tensor takes.
struct TensorRange {
  std::string name;                  ///< The model's, or one that is made up for a tensor that the model does not have.
  std::vector<std::string> sources;  ///< The model's nodes that compute it.
  double low = 0;
  double high = 0;
};

/// An array for each input: one sample, or several along a leading axis. Arrays without names are in the model's order.
using SampleArrays = std::vector<std::pair<std::string, Array>>;

/// The samples come from one of `calibration` and `samples`; `ranges` does without any.
struct QuantizeOptions {
  Quantize type = Quantize::None;
  /// An .npz or .npy file, or a folder of them.
  std::filesystem::path calibration;
  /// Is called once, on the calling thread, and calls `add` for all the samples.
  std::function<void(const std::function<void(const SampleArrays&)>& add)> samples;
  /// Fills in `low` and `high`, and says whether it knows the tensor. Less accurate than samples.
  std::function<bool(TensorRange&)> ranges;
  int weightBits = 8;  ///< Or 4.
  /// In decibels. Layers get more bits, or stay in float, until every output reaches it.
  std::optional<double> minSnr;
  /// Names of nodes or tensors, where a final * stands for any ending; or kinds of layer, such as "softmax".
  std::vector<std::string> keepFloat;
};

/// A signal-to-noise ratio is 10 log10(sum of float^2 / sum of error^2), and at most 200.
struct QuantizationInfo {
  struct Output {
    std::string name;
    std::optional<double> snr;  ///< Of an output that holds real numbers.
    /// The share of samples with the float model's best class; for indices and booleans, of equal elements.
    std::optional<double> agreement;
  };

  struct Layer {
    std::string name;
    std::string kind;       ///< Such as "conv".
    std::string precision;  ///< Such as "int8", "int8, 4-bit weights" or "float".
    bool raised = false;    ///< To reach `minSnr`.
    double low = 0;         ///< Its result's range, on the samples that were fitted.
    double high = 0;
    /// For a report: that of its result, with the errors of all layers before it.
    std::optional<double> snr;
    /// For a report: the share of its result's values that lie beyond what is stored.
    std::optional<double> clipped;
    /// For a report, or if an output is poor: its share of the outputs' error, from quantising it alone.
    std::optional<double> blame;
  };

  int64_t fittedSamples = 0;
  /// Those that the figures are measured on. Of fewer than five samples none is held out, and the fitted ones serve.
  int64_t heldOutSamples = 0;
  std::vector<Output> outputs;  ///< Empty without samples.
  std::vector<Layer> layers;
};

}  // namespace ingot
