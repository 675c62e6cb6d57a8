// From the extremes that were seen to scales and a zero point.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/value_range.h"
#include "quantize/encoding.h"

namespace ingot::quantizer {

/// Channels, of one tensor or of several, that must have one scale.
struct ChannelSet {
  /// For each run of samples.
  std::vector<float> lows;
  std::vector<float> highs;
  double valuesPerRun = 0;
  /// What the formulas can give at all.
  ValueRange bounds;
  /// The sum of the squares of the weights that it meets, each relative to its output's.
  double weight = 0;
};

struct ScaleRules {
  DType dtype = DType::I8;
  /// A product folds the scales into its weights.
  bool feedsWeights = false;
  /// `ChannelSet::weight` says all about how much a channel matters.
  bool weightsAreAll = false;
  bool allowsOffsets = false;
  /// The channels are those of the model's inputs. A small one may then be a quantity in other units, and not dormant.
  bool areFeatures = false;
  /// The range is all of `ChannelSet::bounds`.
  bool takesBounds = false;
  /// As in `Extremes`.
  std::vector<double> lattices;
};

/// Its scales and offsets are those of the sets.
Encoding fitScales(std::span<const ChannelSet> sets, const ScaleRules& rules);

}  // namespace ingot::quantizer
