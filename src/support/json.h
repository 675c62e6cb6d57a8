// What the commands' --json and the report write alike.
#pragma once

#include <cmath>
#include <optional>

#include <nlohmann/json.hpp>

#include "ingot/quantize.h"

namespace ingot {

/// Null for none. JSON has only finite numbers, but Python's `float` and JavaScript's `Number` read these strings.
inline nlohmann::ordered_json jsonOf(std::optional<double> value) {
  if (!value) return nullptr;
  if (std::isfinite(*value)) return *value;
  return std::isnan(*value) ? "NaN" : *value > 0 ? "Infinity" : "-Infinity";
}

inline nlohmann::ordered_json jsonOf(const QuantizationInfo& info) {
  using Json = nlohmann::ordered_json;
  Json outputs = Json::array();
  for (const QuantizationInfo::Output& output : info.outputs)
    outputs.push_back({{"name", output.name}, {"snr", jsonOf(output.snr)}, {"agreement", jsonOf(output.agreement)}});
  Json layers = Json::array();
  for (const QuantizationInfo::Layer& layer : info.layers) {
    layers.push_back({{"name", layer.name},
                      {"kind", layer.kind},
                      {"precision", layer.precision},
                      {"raised", layer.raised},
                      {"low", layer.low},
                      {"high", layer.high},
                      {"snr", jsonOf(layer.snr)},
                      {"clipped", jsonOf(layer.clipped)},
                      {"blame", jsonOf(layer.blame)}});
  }
  return {{"fitted_samples", info.fittedSamples},
          {"held_out_samples", info.heldOutSamples},
          {"outputs", std::move(outputs)},
          {"layers", std::move(layers)}};
}

}  // namespace ingot
