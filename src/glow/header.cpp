#include <algorithm>

#include <fmt/format.h>

#include "bundle/constant_list.h"
#include "bundle/header_layout.h"
#include "bundle/symbol_table.h"
#include "glow/bundle_conventions.h"
#include "glow/type_text.h"
#include "schedule/regions.h"

namespace ingot::glow {
namespace {

std::string tensorComment(std::string_view name, const TensorType& type,
                          const std::optional<Quantization>& quantization, int64_t offset) {
  return fmt::format(
      "//\n//   Name: \"{}\"\n//   Type: {}\n//   Size: {} (elements)\n//   Size: {} (bytes)\n//   Offset: {} "
      "(bytes)\n",
      name, typeText(type, quantization), type.elements(), type.bytes(), offset);
}

/// The most bytes that are live at once, as a share of the region.
double activationEfficiency(const Bundle& bundle) {
  int64_t peak = 0;
  for (const BundleEntry& entry : bundle.entries) {
    for (const int64_t live : liveBytes(entry.program, findLifetimes(entry.program))) peak = std::max(peak, live);
  }
  const int64_t region = bundle.bytesOf(Region::Activations);
  return region == 0 ? 1 : std::min(1.0, static_cast<double>(peak) / static_cast<double>(region));
}

}  // namespace

std::string describeLayout(const Bundle& bundle) {
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  std::string text = fmt::format(
      "\n// Model name: \"{}\"\n// Total data size: {} (bytes)\n// Activations allocation efficiency: {:.4f}\n"
      "// Placeholders:\n",
      bundle.name, bundle.regions().flash() + bundle.regions().ram(), activationEfficiency(bundle));
  for (const TensorSymbol& symbol : symbols) {
    text += tensorComment(symbol.name, symbol.tensor.type, symbol.tensor.quantization, symbol.tensor.offset);
  }
  if (bundle.options.bundle.verboseHeader) {
    text += "//\n// Constants:\n";
    for (const auto& [constant, reader] : listConstants(bundle)) {
      text += tensorComment(legalIdentifier(reader), constant->contents.type(), std::nullopt, constant->offset);
    }
  }
  if (bundle.isDynamic()) return text;
  text += '\n';
  for (const TensorSymbol& symbol : symbols) {
    text += fmt::format("#define {} {}\n", symbol.macros.offset, symbol.tensor.offset);
  }
  return text + '\n' + regionMacros(bundle);
}

}  // namespace ingot::glow
