// Each layer's precision: as asked for, and as raised to reach a signal-to-noise ratio.
#pragma once

#include <span>
#include <string>
#include <unordered_map>

#include "ingot/quantize.h"
#include "quantize/layers.h"

namespace ingot::quantizer {

/// That of the activations which a layer multiplies.
enum class Precision : uint8_t { Int8, Int16, Float };

struct LayerSetting {
  Precision precision = Precision::Int8;
  int weightBits = 8;
  bool raised = false;
};

using LayerSettings = std::unordered_map<const Node*, LayerSetting>;

/// Refuses a name in `keepFloat` that no layer has.
LayerSettings firstSettings(const Graph& graph, const QuantizeOptions& options);

/// Raises by one step the layers that are most to blame, until about `share` of the noise should be gone. `blame` is
/// by `layersOf`. False if all are float already.
bool raiseLayers(const Graph& graph, std::span<const double> blame, double share, LayerSettings& settings);

std::string describe(const LayerSetting& setting);

}  // namespace ingot::quantizer
