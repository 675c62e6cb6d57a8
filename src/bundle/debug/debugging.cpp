#include "bundle/debug/debugging.h"

#include "bundle/debug/glow_info.h"
#include "bundle/debug/layers.h"
#include "bundle/debug/source_map.h"
#include "schedule/calls.h"
#include "support/error.h"

namespace ingot {
namespace {

SharedName outputName(const Layer& layer, const Call& call, size_t output) {
  if (!layer.outputNames.empty()) return layer.outputNames[output];
  const View& view = call.outputs[output];
  for (const HeldTensor& held : layer.tensors) {
    if (held.offset == view.offset && held.layout == view.layout) return held.name;
  }
  return nullptr;
}

ShownOperand showOperand(const Program& program, const View& view, const SharedName& name) {
  const TensorType& type = view.layout.type;
  return {name,
          {type.dtype, name ? name->storedShape() : type.shape},
          program.buffers[view.buffer].region == Region::Constants};
}

ShownLayer showLayer(const EntryPoint& entry, const Call& call) {
  const Program& program = entry.program;
  const Layer& layer = program.layers[call.layer];
  ShownLayer shown{entry.name, call.layer, nameOfLayer(call.layer, layer), std::string(nameOf(layer.kind)),
                   static_cast<int>(layer.kind)};
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    shown.inputs.push_back(
        showOperand(program, call.inputs[i], layer.inputNames.empty() ? nullptr : layer.inputNames[i]));
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    shown.outputs.push_back(showOperand(program, call.outputs[i], outputName(layer, call, i)));
  }
  return shown;
}

void forEachChosen(std::span<const EntryPoint> entries, const LayerChoice& choice,
                   const std::function<void(const Call&, ShownLayer)>& visit) {
  checkChoice(choice, entries);
  for (const EntryPoint& entry : entries) {
    forEachCall(entry.program.inference, [&](const Call& call) {
      if (call.observation != Observation::Shown) return;
      if (isChosen(choice, call.layer, entry.program.layers[call.layer])) visit(call, showLayer(entry, call));
    });
  }
}

void planCallbacks(const std::string& bundle, std::span<const EntryPoint> entries, const DebugOptions& options,
                   Debugging& result) {
  const bool asGlow = options.callbacks == Callbacks::Glow;
  if (asGlow && (options.trace || !options.tensorFolder.empty())) {
    usageError("--trace and --dump-tensors need Ingot's callbacks, not Glow's");
  }
  DebugPlan& plan = result.plan;
  plan.convention = options.callbacks;
  plan.beforeSymbol = asGlow ? "glow_instrument_before" : bundle + "_before_layer";
  plan.afterSymbol = asGlow ? "glow_instrument_after" : bundle + "_after_layer";
  for (const EntryPoint& entry : entries) {
    if (entry.name != plan.beforeSymbol && entry.name != plan.afterSymbol) continue;
    usageError("an entry cannot be named '{}', since the bundle calls that function", entry.name);
  }
  forEachChosen(entries, callbackChoice(options), [&](const Call& call, ShownLayer layer) {
    if (asGlow) layer.id = static_cast<int>(result.layers.size());
    plan.probes[&call].callbacks = result.layers.emplace_back(std::move(layer));
  });
}

void planGlowDumps(std::span<const EntryPoint> entries, const GlowDumpOptions& options, Debugging& result) {
  result.plan.dumpFormat = options.format;
  GlowDumps dumps(options);
  forEachChosen(entries, options.layers,
                [&](const Call& call, const ShownLayer& layer) { result.plan.probes[&call].dumps = dumps.add(layer); });
  if (options.format != GlowDumpOptions::Format::Console) result.glowDumpInfo = dumps.info();
}

}  // namespace

Debugging planDebugging(const std::string& bundle, std::span<const EntryPoint> entries, const DebugOptions& options) {
  Debugging result;
  if (options.debugInfo)
    result.listing = mapSource(entries, result.plan.source.emplace(SourceMap{listingFileOf(bundle)}));
  if (callbackChoice(options).enabled) planCallbacks(bundle, entries, options, result);
  if (options.glowDumps.layers.enabled) planGlowDumps(entries, options.glowDumps, result);
  return result;
}

}  // namespace ingot
