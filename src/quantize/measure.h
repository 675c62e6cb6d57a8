// What quantising has cost.
#pragma once

#include "ingot/quantize.h"
#include "quantize/write/convert.h"

namespace ingot::quantizer {

/// Compares quantised graphs with the float one.
class Judge {
 public:
  /// `probe` is the graph with its `realValuesOf` as further outputs.
  Judge(const Graph& graph, const Executable& probe, const Samples& samples, const Workshop& workshop)
      : graph_(graph), probe_(probe), samples_(samples), workshop_(workshop) {}

  /// Of an optimised graph, on the samples that are held out.
  std::vector<QuantizationInfo::Output> measureOutputs(const Graph& quantized) const;
  /// Fills in the error and the clipping of each of `layersOf`, on those too.
  void measureLayers(const Converted& converted, std::span<QuantizationInfo::Layer> layers) const;
  /// For each of `layersOf`, its share of the outputs' noise. `trial` is from `convertOneAtATime`. It runs a few of the
  /// fitted samples.
  std::vector<double> blame(Graph trial, const Plan& plan) const;

 private:
  using Comparison = std::function<void(const Tensors& exact, const Tensors& quantized)>;
  void compare(const Graph& quantized, const Comparison& comparison) const;

  const Graph& graph_;
  const Executable& probe_;
  const Samples& samples_;
  const Workshop& workshop_;
};

}  // namespace ingot::quantizer
