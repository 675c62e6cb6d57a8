// Weights to integers.
#pragma once

#include <vector>

#include "quantize/calibrate/moments.h"
#include "quantize/encoding.h"

namespace ingot::quantizer {

/// A product's weights as [depth][outputs], each multiplied by the scale of the input that it meets.
class ScaledWeights {
 public:
  /// `moments` may be null.
  ScaledWeights(const Node& product, const Encoding& input, const Moments* moments, int bits);

  int64_t depth() const { return depth_; }
  /// For each output, the step that suits its weights best.
  std::vector<double> steps() const;
  /// For each output, the sum of its weights' magnitudes.
  std::vector<double> magnitudes() const;
  /// For each output, what the input's offsets add to it.
  const std::vector<double>& offsetTerms() const { return offsetTerms_; }

  struct Rounded {
    std::vector<int64_t> values;
    /// For each output, what rounding takes from it on average.
    std::vector<double> meanErrors;
  };
  /// Each weight is rounded so as to make up for the errors of those before it, as far as their inputs are correlated.
  Rounded round(const std::vector<double>& steps) const;

 private:
  int64_t channelOf(int64_t group, int64_t row) const { return group * groupChannels_ + row % groupChannels_; }
  /// In the input's steps.
  double meanOf(int64_t group, int64_t row) const;
  std::vector<double> covariance(int64_t group, const std::vector<int64_t>& rows) const;
  void roundBlock(int64_t group, std::vector<int64_t> rows, const std::vector<double>& steps, Rounded& result) const;

  Encoding input_;
  const Moments* moments_;
  int64_t groups_;
  int64_t groupChannels_;
  int64_t outputs_;
  int64_t depth_;
  double lowest_;
  double highest_;
  std::vector<double> weights_;
  std::vector<double> offsetTerms_;
};

/// A constant factor's elements, less their zero point.
std::vector<double> realWeightsOf(const Node& product);
/// For each input channel, the mean of its shares in the outputs. In a dense product, each output counts alike.
std::vector<double> weightsOfChannels(const Node& product);

}  // namespace ingot::quantizer
