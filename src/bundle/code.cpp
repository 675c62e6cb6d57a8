// What a bundle asks of the code generator.
#include "bundle/bundle.h"
#include "bundle/symbol_table.h"
#include "bundle/weights.h"
#include "codegen/weights_hash.h"

namespace ingot {
namespace {

DataSymbol embeddedWeights(const Bundle& bundle) {
  std::vector<std::byte> image;
  image.reserve(bundle.sizes().constants);
  writeConstants(bundle,
                 [&](std::span<const std::byte> piece) { image.insert(image.end(), piece.begin(), piece.end()); });
  return {.name = bundle.weightsSymbol(),
          .value = {SharedBytes(std::move(image))},
          .alignment = bundle.sizes().alignment,
          .section = bundle.options.bundle.weights.section};
}

WeightsCheck weightsCheckOf(const Bundle& bundle) {
  WeightsHash hash;
  writeConstants(bundle, [&](std::span<const std::byte> piece) { hash.add(piece); });
  return {bundle.weightsCheckSymbol(), hash.value()};
}

}  // namespace

ObjectCode generateCode(const Bundle& bundle, const ObjectOptions& object) {
  const bool embeds = bundle.options.bundle.weights.embed;
  CodegenOptions options{.name = bundle.name, .codeSection = bundle.options.bundle.codeSection, .object = object};
  if (embeds) options.data.push_back(embeddedWeights(bundle));
  if (bundle.isDynamic()) options.data.push_back({bundle.configSymbol(), configOf(bundle)});
  if (bundle.checksWeights()) options.weightsCheck = weightsCheckOf(bundle);
  options.stamped = bundle.options.bundle.wrapper;
  options.debug = bundle.debugging.plan;

  ObjectCode code = generateObject(bundle.entryPoints(), bundle.target, options);
  if (embeds) code.codeBytes -= bundle.sizes().constants;
  const DebugPlan& debug = options.debug;
  if (!debug.beforeSymbol.empty()) code.stackGaps.insert(code.stackGaps.end(), {debug.beforeSymbol, debug.afterSymbol});
  if (bundle.options.debug.glowDumps.layers.enabled) code.stackGaps.emplace_back("the C library's output");
  return code;
}

}  // namespace ingot
