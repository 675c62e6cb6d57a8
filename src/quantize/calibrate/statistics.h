// All that the quantiser knows of a model's data. Its size does not depend on the number of samples.
#pragma once

#include <cmath>
#include <map>
#include <unordered_map>
#include <vector>

#include "ingot/quantize.h"
#include "quantize/calibrate/moments.h"
#include "quantize/calibrate/samples.h"

namespace ingot::quantizer {

/// Each channel's least and greatest value in each run of neighbouring samples. How these differ from run to run shows
/// how far samples that were not seen will reach.
struct Extremes {
  int64_t channels = 1;
  /// [channel][run]
  std::vector<float> lows;
  std::vector<float> highs;
  /// For each channel. 0 for a range that was given, and is taken as it is.
  double valuesPerRun = 0;
  /// Steps of which all values are whole multiples, as those of pixels are. The coarsest is first.
  std::vector<double> lattices;
  /// Whether the last axis holds places in a sequence, rather than channels.
  bool isSequence = false;
  /// Whether there were samples, and they gave only whole numbers.
  bool isWhole = false;
  /// The magnitudes on either side of that at which masks begin.
  double largestOrdinary = 0;
  double smallestHuge = INFINITY;
  /// Other than masks, which may saturate.
  bool hasInfinities = false;

  /// Whether it has infinities, or huge numbers stand among values that are far smaller, which would drown at their
  /// scale.
  bool hasFillers() const;
  /// Whether each channel with huge numbers has nothing else, and varies, as a quantity in other units does.
  bool hugeChannelsAreQuantities() const;
  int64_t runs() const { return std::ssize(lows) / channels; }
  double low() const;
  double high() const;
  /// Makes it a sequence, whose places share one range.
  void joinChannels();
};

struct Statistics {
  std::unordered_map<Value, Extremes> extremes;
  /// By the filter and the number of groups, so products that share a filter share these.
  std::map<std::pair<const Node*, int64_t>, Moments> moments;

  /// Whether one scale would do for both. It does if either was always 0.
  bool areAlikeInSize(Value a, Value b) const;
  /// Null without samples, or if they are those of inputs that are not alike in size.
  const Moments* momentsOf(const Node& product) const;
};

/// The real values that are no constants, those in the bodies of loops included.
std::vector<Value> realValuesOf(const Graph& graph);

/// `probe` is the graph with its `realValuesOf` as further outputs. It runs the fitted samples.
Statistics gatherStatistics(const Graph& graph, const Executable& probe, const Samples& samples,
                            const Workshop& workshop);

/// Refuses ranges that leave out a tensor which they must have.
Statistics statisticsOfRanges(const Graph& graph, const std::function<bool(TensorRange&)>& ranges);
/// Under the names that `statisticsOfRanges` asks for.
std::vector<TensorRange> rangesOf(const Graph& graph, const Statistics& statistics);

}  // namespace ingot::quantizer
