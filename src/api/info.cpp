#include "api/info.h"

#include <algorithm>

#include "api/true_lengths.h"
#include "glow/options.h"
#include "graph/weight_bytes.h"
#include "schedule/calls.h"
#include "schedule/row_ports.h"
#include "schedule/staging.h"
#include "support/error.h"

namespace ingot {
namespace {

/// For a `Port` or a `Placeholder`.
TensorInfo infoOfPort(const auto& port, const TensorType& type) {
  TensorInfo info{port.name, std::string(nameOf(type.dtype)), type.shape, type.bytes()};
  if (port.quantization) {
    info.scale = port.quantization->scale;
    info.zeroPoint = port.quantization->zeroPoint;
  }
  info.varying = port.varying;
  info.streaming = port.streaming;
  return info;
}

/// Says which ports by rows are whole in RAM all the same.
void noteWholePorts(const Program& program, std::vector<std::string>& notes) {
  for (const auto* list : {&program.inputs, &program.outputs}) {
    for (const Placeholder& port : *list) {
      if (!port.rows || !trafficOf(program, port).isHeldWhole) continue;
      notes.push_back(fmt::format("all of '{}' is in RAM at once, as this schedule does not {} it by rows", port.name,
                                  list == &program.inputs ? "use" : "compute"));
    }
  }
}

}  // namespace

std::vector<TensorInfo> infoOf(const std::vector<Port>& ports, std::span<const DeclaredTensor> declared) {
  std::vector<TensorInfo> list;
  for (const Port& port : ports) {
    TensorInfo& info = list.emplace_back(infoOfPort(port, port.value.type()));
    const auto found = std::ranges::find(declared, port.name, &DeclaredTensor::name);
    if (found != declared.end()) info.signatureName = found->signatureName;
  }
  return list;
}

std::vector<TensorInfo> infoOf(const std::vector<Placeholder>& ports) {
  std::vector<TensorInfo> list;
  for (const Placeholder& port : ports) list.push_back(infoOfPort(port, port.type));
  return list;
}

void addLabels(ModelInfo& model, const PortLabels& labels) {
  for (auto* ports : {&model.inputs, &model.outputs}) {
    for (TensorInfo& port : *ports) {
      if (labels.contains(port.name)) port.labels = labels.at(port.name);
    }
  }
}

PortLabels labelsOf(const ModelInfo& model) {
  PortLabels labels;
  for (const auto* ports : {&model.inputs, &model.outputs}) {
    for (const TensorInfo& port : *ports) {
      if (!port.labels.empty()) labels[port.name] = port.labels;
    }
  }
  return labels;
}

ModelInfo infoOf(const ImportedModel& model) {
  ModelInfo info{.format = model.outline.format,
                 .operatorCounts = model.outline.operatorCounts,
                 .weightBytes = weightBytesOf(model.graph),
                 .macs = countMacs(model.graph),
                 .notes = model.notes,
                 .signature = model.outline.signature,
                 .signatures = model.outline.signatures};
  info.inputs = infoOf(model.graph.inputs, model.outline.inputs);
  info.outputs = infoOf(model.graph.outputs, model.outline.outputs);
  std::vector<Port> states;
  for (const State& state : model.graph.states) {
    Port& port = states.emplace_back(Port{state.name, state.current, {}, state.varying});
    if (model.stateQuantizations.contains(state.name)) port.quantization = model.stateQuantizations.at(state.name);
  }
  info.states = infoOf(states, model.outline.inputs);
  for (auto* ports : {&info.inputs, &info.outputs, &info.states}) *ports = withoutLengths(*ports);
  addLabels(info, model.labels);
  return info;
}

BundleInfo infoOf(const Bundle& bundle, const ObjectCode& code, std::vector<ModelInfo> models) {
  // Only Ingot's own header states a bound.
  if (std::vector<std::string>& notes = models.front().notes; !bundle.conventions.describeLayout) {
    if (!code.stackIsKnown) notes.emplace_back("the stack is not counted, as another compiler decides it");
    if (code.stackGaps.size() > code.hooks.size())
      notes.emplace_back("the stack of custom operators or callbacks is not all counted");
  }
  BundleInfo info{.name = bundle.name,
                  .target = bundle.target.spec.name,
                  .constantBytes = bundle.regions().flash(),
                  .mutableBytes = bundle.regions().bytesKeeping(AddressSpace::Keeps::Values),
                  .activationBytes = bundle.regions().bytesKeeping(AddressSpace::Keeps::Nothing),
                  .codeBytes = code.codeBytes,
                  .stackBytes = code.stackBytes,
                  .macs = bundle.entries.front().macs,
                  .libmFunctions = code.libmFunctions,
                  .layoutId = bundle.layoutId};
  for (const AddressSpace& space : bundle.regions().spaces) {
    if (space.isBank()) info.banks.push_back({space.name, space.bytes, *space.capacity});
  }
  for (size_t i = 0; i < models.size(); ++i) {
    noteWholePorts(bundle.entries[i].program, models[i].notes);
    if (const double share = shareOfRowLoops(bundle.entries[i].program, bundle.target.core());
        bundle.options.threads > 1 && share >= 0.1)
      models[i].notes.push_back(
          fmt::format("--threads does not divide the {:.0f}% of the work that goes by rows", 100 * share));
    if (const int64_t bytes = bundle.options.memory.stagingBytes ? unstagedBytes(bundle.entries[i].program) : 0)
      models[i].notes.push_back(
          fmt::format("--stage-weights has no room for {} bytes, which are read in place", bytes));
    info.entries.push_back({bundle.entries[i].name, std::move(models[i]), bundle.entries[i].macs});
  }
  info.model = info.entries.front().model;
  glow::describe(bundle, info);
  return info;
}

}  // namespace ingot
