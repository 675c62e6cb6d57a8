#include "cli/quantization.h"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace ingot::cli {
namespace {

using QuantizedLayer = QuantizationInfo::Layer;

std::string countsOfLayers(const std::vector<QuantizedLayer>& layers) {
  std::map<std::string, int> counts;
  for (const QuantizedLayer& layer : layers) ++counts[layer.precision];
  std::vector<std::string> parts;
  for (const auto& [precision, count] : counts)
    parts.push_back(fmt::format("{} layer{} in {}", count, count == 1 ? "" : "s", precision));
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string errorText(const QuantizationInfo::Output& output) {
  std::vector<std::string> parts;
  if (output.snr) parts.push_back(fmt::format("SNR {:.1f} dB", *output.snr));
  if (output.agreement)
    parts.push_back(fmt::format("{} {:.1f}%", output.snr ? "top-1 agreement" : "agreement", 100 * *output.agreement));
  return fmt::format("{}: {}", output.name, fmt::join(parts, ", "));
}

}  // namespace

void addQuantization(Table& table, const ModelInfo& model) {
  if (!model.quantization) return;
  const QuantizationInfo& info = *model.quantization;
  table.add({"quantised", countsOfLayers(info.layers)});
  for (const QuantizedLayer& layer : info.layers) {
    if (layer.raised) table.add({"raised", fmt::format("{}: {}", layer.name, layer.precision)});
  }
  if (info.outputs.empty()) return;
  table.add({"samples",
             info.heldOutSamples == 0
                 ? fmt::format("{}, both fitted and measured on, so the errors below are too small", info.fittedSamples)
                 : fmt::format("{} fitted, and {} held out to measure the errors below", grouped(info.fittedSamples),
                               grouped(info.heldOutSamples))});
  for (const QuantizationInfo::Output& output : info.outputs) table.add({"error", errorText(output)});

  constexpr size_t mostBlamed = 3;
  std::vector<QuantizedLayer> blamed = info.layers;
  std::erase_if(blamed, [](const QuantizedLayer& layer) { return layer.blame.value_or(0) < 0.05; });
  std::ranges::stable_sort(blamed, std::greater(), &QuantizedLayer::blame);
  blamed.resize(std::min(blamed.size(), mostBlamed));
  for (const QuantizedLayer& layer : blamed)
    table.add({"blame", fmt::format("{} ({}): {:.0f}% of the error", layer.name, layer.kind, 100 * *layer.blame)});
}

}  // namespace ingot::cli
