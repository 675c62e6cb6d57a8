#pragma once

#include <vector>

#include "quantize/fit/plan.h"

namespace ingot::quantizer {

/// What a layer, or a port, asks of a real value.
struct Demand {
  Value value;
  /// The place in the plan for the encoding. Null for a layer in float, which takes any.
  std::optional<Encoding>* answer = nullptr;
  /// A wider stored form is copied to this type.
  DType widest = DType::I32;
  /// A port's is for just that type.
  bool isPort = false;
  bool wantsWide = false;
  bool needsOneScale = false;
  bool allowsOffsets = false;
  bool isRaised = false;
  /// If it is the input of a product that `hasWeights`.
  const Node* product = nullptr;
};

/// Whether it has a constant that varies along other axes than the last, such as the divisors of a padded pool. With
/// a scale for each channel too, its formula would need a constant for every element.
bool hasFactorsAcrossChannels(const Node& layer);

/// Those of all layers. Fills in the plan's `attentions`, and makes the places in its `reads`.
std::vector<Demand> demandsOfLayers(const Graph& graph, Plan& plan);

}  // namespace ingot::quantizer
