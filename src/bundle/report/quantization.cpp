#include "bundle/report/quantization.h"

namespace ingot {

nlohmann::ordered_json quantizationFacts(const QuantizationInfo& info) {
  using Json = nlohmann::ordered_json;
  const auto orNull = [](std::optional<double> value) { return value ? Json(*value) : Json(); };
  Json outputs = Json::array();
  for (const auto& [name, snr, agreement] : info.outputs)
    outputs.push_back({{"name", name}, {"snr", orNull(snr)}, {"agreement", orNull(agreement)}});
  Json layers = Json::array();
  for (const QuantizationInfo::Layer& layer : info.layers) {
    layers.push_back({{"name", layer.name},
                      {"kind", layer.kind},
                      {"precision", layer.precision},
                      {"raised", layer.raised},
                      {"low", layer.low},
                      {"high", layer.high},
                      {"snr", orNull(layer.snr)},
                      {"clipped", orNull(layer.clipped)},
                      {"blame", orNull(layer.blame)}});
  }
  return {{"fitted", info.fittedSamples},
          {"heldOut", info.heldOutSamples},
          {"outputs", std::move(outputs)},
          {"layers", std::move(layers)}};
}

}  // namespace ingot
