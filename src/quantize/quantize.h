// A float graph to an integer one. docs/internals/architecture.md describes the method.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "ingot/port_options.h"
#include "ingot/quantize.h"
#include "quantize/calibrate/samples.h"

namespace ingot::quantizer {

struct Request {
  const QuantizeOptions& options;
  const PortOptions& ports;
  /// Null if `options.ranges` takes their place.
  const Samples* samples = nullptr;
  /// Whether each layer's figures are wanted, which takes two more compilations.
  bool explains = false;
  /// Values whose last axis is time. No scale may change along it.
  std::unordered_set<Value> sequences;
  /// For states that the application sets, which would not know their scales.
  bool floatStates = false;
};

struct Quantized {
  Graph graph;  ///< It is optimised.
  QuantizationInfo info;
  std::vector<std::string> notes;
};

// The graphs must be optimised.

Quantized quantize(const Graph& graph, const Request& request, const Workshop& workshop);
std::vector<TensorRange> measureRanges(const Graph& graph, const Samples& samples, const Workshop& workshop);

}  // namespace ingot::quantizer
