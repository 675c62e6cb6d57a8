#include "bundle/debug/debugging.h"

#include <algorithm>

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
  return {name, {type.dtype, name ? name->storedShape() : type.shape}, program.isConstant(view.buffer)};
}

ShownLayer showLayer(const EntryPoint& entry, const Call& call) {
  const Program& program = entry.program;
  const Layer& layer = program.layers[call.layer];
  ShownLayer shown{&call,
                   entry.name,
                   call.layer,
                   nameOfLayer(call.layer, layer),
                   std::string(nameOf(layer.kind)),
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

std::vector<ShownLayer> chosenLayers(std::span<const EntryPoint> entries, const LayerChoice& choice) {
  checkChoice(choice, entries);
  std::vector<ShownLayer> layers;
  for (const EntryPoint& entry : entries) {
    forEachCall(entry.program.inference, [&](const Call& call) {
      if (call.observation != Observation::Shown) return;
      if (isChosen(choice, call.layer, entry.program.layers[call.layer])) layers.push_back(showLayer(entry, call));
    });
  }
  return layers;
}

}  // namespace

std::vector<ShownOperand> ShownLayer::operands() const {
  std::vector<ShownOperand> all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  return all;
}

LayerFilter observedLayers(const std::vector<Instrument>& instruments) {
  if (std::ranges::none_of(instruments, &LayerChoice::enabled, &Instrument::choice)) return {};
  return [=](int id, const Layer& layer) {
    return std::ranges::any_of(instruments, [&](const Instrument& one) { return isChosen(one.choice, id, layer); });
  };
}

Debugging planDebugging(const std::string& bundle, std::span<const EntryPoint> entries, bool debugInfo,
                        const std::vector<Instrument>& instruments) {
  Debugging result;
  if (debugInfo) {
    const std::string listing = listingFileOf(bundle);
    result.files[listing] = mapSource(entries, result.plan.source.emplace(SourceMap{listing}));
  }
  for (const auto& [choice, attach] : instruments) {
    if (choice.enabled) attach(bundle, chosenLayers(entries, choice), result);
  }
  for (const EntryPoint& entry : entries) {
    if (std::ranges::count(result.callees, entry.name) == 0) continue;
    usageError("an entry cannot be named '{}', since the bundle calls that function", entry.name);
  }
  return result;
}

}  // namespace ingot
