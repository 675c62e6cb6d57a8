// Each layer's precision: as asked for, and as raised to reach a signal-to-noise ratio.
#pragma once

#include "ingot/quantize.h"
#include "quantize/layers.h"

namespace ingot::quantizer {

/// Refuses a name in `keepFloat` that no layer has.
LayerSettings firstSettings(const Graph& graph, const QuantizeOptions& options);

/// Raises by one step the layers that are most to blame, until about `share` of the noise should be gone. `blame` is
/// by `layersOf`. False if all are float already.
bool raiseLayers(const Graph& graph, std::span<const double> blame, double share, LayerSettings& settings);

std::string describe(const LayerSetting& setting);

}  // namespace ingot::quantizer
