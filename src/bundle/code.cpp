// What a bundle asks of the code generator.
#include <fmt/core.h>

#include "bundle/bundle.h"
#include "bundle/symbol_table.h"
#include "bundle/weights.h"
#include "lower/weights_hash.h"

namespace ingot {
namespace {

DataSymbol embeddedWeights(const Bundle& bundle) {
  std::vector<std::byte> image;
  image.reserve(bundle.bytesOf(Region::Constants));
  writeConstants(bundle,
                 [&](std::span<const std::byte> piece) { image.insert(image.end(), piece.begin(), piece.end()); });
  return {.name = bundle.weightsSymbol(),
          .value = {SharedBytes(std::move(image))},
          .alignment = bundle.regions().alignment,
          .section = bundle.options.bundle.weights.section,
          .declaration =
              fmt::format("GLOW_MEM_ALIGN({}) const uint8_t {}[]", bundle.regions().alignment, bundle.weightsSymbol())};
}

WeightsCheck weightsCheckOf(const Bundle& bundle) {
  WeightsHash hash;
  writeConstants(bundle, [&](std::span<const std::byte> piece) { hash.add(piece); });
  return {bundle.weightsCheckSymbol(), hash.value(), bundle.layoutId};
}

CodegenOptions codegenOptionsOf(const Bundle& bundle) {
  CodegenOptions options{.name = bundle.name,
                         .stamped = bundle.options.bundle.wrapper,
                         .codeSection = bundle.options.bundle.codeSection,
                         .object = bundle.options.object,
                         .debug = bundle.debugging.plan,
                         .header = bundle.name + ".h",
                         .marksConstants = bundle.conventions.marksConstants};
  if (bundle.options.bundle.weights.embed) options.data.push_back(embeddedWeights(bundle));
  if (bundle.isDynamic())
    options.data.push_back({.name = bundle.configSymbol(),
                            .value = configOf(bundle),
                            .declaration = "BundleConfig " + bundle.configSymbol()});
  if (bundle.conventions.checksWeights) options.weightsCheck = weightsCheckOf(bundle);
  return options;
}

}  // namespace

uint32_t layoutIdOf(const Bundle& bundle) {
  std::vector<EntryPoint> entries;
  for (const BundleEntry& entry : bundle.entries)
    entries.push_back({"entry" + std::to_string(entries.size()), entry.program});
  WeightsHash hash;
  hash.add(asBytes(generateText(entries, bundle.target, {.object = {.emit = {Emit::LlvmIr}}}, Emit::LlvmIr)));
  // Code that reads no weights says nothing of their size.
  hash.add(asBytes(std::to_string(bundle.regions().flash())));
  // The firmware has the labels from the header.
  for (const BundleEntry& entry : bundle.entries) {
    for (const auto& [port, labels] : entry.labels) {
      for (const std::string& label : labels) hash.add(asBytes(label + '\0'));
    }
  }
  return hash.value();
}

ObjectCode generateCode(const Bundle& bundle) {
  ObjectCode code = generateObject(bundle.entryPoints(), bundle.target, codegenOptionsOf(bundle));
  if (bundle.options.bundle.weights.embed && code.codeBytes > 0) code.codeBytes -= bundle.bytesOf(Region::Constants);
  code.stackGaps.insert(code.stackGaps.end(), bundle.debugging.callees.begin(), bundle.debugging.callees.end());
  return code;
}

std::string generateText(const Bundle& bundle, Emit form) {
  return generateText(bundle.entryPoints(), bundle.target, codegenOptionsOf(bundle), form);
}

}  // namespace ingot
