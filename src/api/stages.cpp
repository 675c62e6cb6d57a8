#include "api/stages.h"

#include <algorithm>

#include "api/chain.h"
#include "api/hook_options.h"
#include "api/true_lengths.h"
#include "bundle/debug/callbacks.h"
#include "codegen/codegen.h"
#include "glow/options.h"
#include "graph/weight_bytes.h"
#include "import/cut.h"
#include "import/state_patterns.h"
#include "schedule/banks.h"
#include "schedule/staging.h"
#include "support/error.h"
#include "target/presets.h"

namespace ingot {
namespace {

constexpr double defaultSlowdownForRam = 0.02;

FloatAbi floatAbiOf(TargetOptions::FloatAbi chosen, FloatAbi otherwise) {
  switch (chosen) {
    case TargetOptions::FloatAbi::Soft: return FloatAbi::Soft;
    case TargetOptions::FloatAbi::SoftFp: return FloatAbi::SoftFp;
    case TargetOptions::FloatAbi::Hard: return FloatAbi::Hard;
    default: return otherwise;
  }
}

Goal goalOf(Optimize optimize) {
  switch (optimize) {
    case Optimize::Ram: return Goal::Ram;
    case Optimize::Size: return Goal::Size;
    default: return Goal::Speed;
  }
}

TensorInfo infoOf(const Port& port, std::span<const DeclaredTensor> declared = {}) {
  TensorInfo info = ingot::infoOf(port.name, port.value.type(), port.quantization);
  info.varying = port.varying;
  info.streaming = port.streaming;
  const auto found = std::ranges::find(declared, port.name, &DeclaredTensor::name);
  if (found != declared.end()) info.signatureName = found->signatureName;
  return info;
}

}  // namespace

ImportedModel importWith(const ModelSource& model, const ModelOptions& options) {
  if (!options.then.empty()) return importChain(model, options);
  ImportOptions importing{.dimensions = options.dimensions,
                          .inputShapes = options.inputShapes,
                          .inputValues = options.inputValues,
                          .states = options.states,
                          .customOperators = {options.customOperators.functions, options.customOperators.results},
                          .ports = options.ports,
                          .signature = options.signature,
                          .cut = parseCut(options.cutInputs, options.cutOutputs),
                          .updatable = options.updatable,
                          .dimensionRanges = options.dimensionRanges};
  importing.willBeQuantized =
      options.quantize.type != Quantize::None || options.quantize.samples || !options.quantize.calibration.empty();
  if (hasPattern(options.states)) importing.states = expandPatterns(options.states, outline(model, options));
  glow::translate(options, importing);
  const auto fromMemory = [&] { return importModel(SharedBytes(model.contents(), *model.contents()), {}, importing); };
  return model.contents() ? withContext(model.path().string(), fromMemory) : importModel(model.path(), importing);
}

Target targetOf(const TargetOptions& options) {
  if (!options.preset.empty() && !options.triple.empty()) usageError("give a preset or a triple, not both");
  TargetSpec spec =
      options.triple.empty()
          ? presetNamed(options.preset.empty() ? "host" : options.preset)
          : specOfTriple(options.triple, !(options.cpu + options.features + options.architecture).empty());
  if (spec.choosesAtRunTime && !(options.cpu + options.features).empty()) {
    usageError("{} chooses its instructions at run time, so it takes neither --cpu nor --features", spec.name);
  }
  if (spec.choosesAtRunTime && !options.architecture.empty()) usageError("{} takes no --arch", spec.name);
  if (!options.cpu.empty()) spec.cpu = options.cpu;
  if (!options.features.empty()) spec.features += (spec.features.empty() ? "" : ",") + options.features;
  spec.floatAbi = floatAbiOf(options.floatAbi, spec.floatAbi);
  if (options.relocation != TargetOptions::Relocation::Default) {
    spec.positionIndependent = options.relocation == TargetOptions::Relocation::Pic;
  }
  static_assert(static_cast<CodeModel>(TargetOptions::CodeModel::Large) == CodeModel::Large);
  spec.codeModel = static_cast<CodeModel>(options.codeModel);
  spec.abi = options.abi;
  spec.architecture = options.architecture;
  return describeTarget(spec);
}

OptimizeOptions optimizeOptionsOf(const CompileOptions& options) {
  // Threads divide a product by its columns, of which a panel of a tied table has too few.
  return {.removeDeadChannels = options.removeDeadChannels,
          .ringStates = options.ringStates,
          .tieEmbeddings = options.threads == 0};
}

ScheduleOptions scheduleOptionsOf(const CompileOptions& options) {
  checkBanks(options.memory.banks);
  return {.goal = goalOf(options.optimize),
          .overwriteInputs = options.overwriteInputs || options.optimize == Optimize::Ram,
          .reuseMemory = options.reuseMemory,
          .slowdownForRam = defaultSlowdownForRam,
          .threads = options.threads,
          .yieldCycles = options.yieldCycles.value_or(0),
          .alignment = options.bundle.alignment,
          .statesAreInputs = !options.bundle.resetEntry,
          .memory = options.memory};
}

Conventions conventionsOf(const CompileOptions& options) {
  Conventions conventions{.instruments = {layerCallbacks(options.debug)}};
  glow::translate(options, conventions);
  return conventions;
}

TensorInfo infoOf(const std::string& name, const TensorType& type, const std::optional<Quantization>& quantization) {
  TensorInfo info{name, std::string(nameOf(type.dtype)), type.shape, type.bytes()};
  if (quantization) {
    info.scale = quantization->scale;
    info.zeroPoint = quantization->zeroPoint;
  }
  return info;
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

std::vector<TensorInfo> infoOf(const std::vector<Port>& ports) {
  std::vector<TensorInfo> list;
  for (const Port& port : ports) list.push_back(infoOf(port));
  return list;
}

std::vector<TensorInfo> infoOf(const std::vector<Placeholder>& ports) {
  std::vector<TensorInfo> list;
  for (const Placeholder& port : ports) {
    list.emplace_back(infoOf(port.name, port.type, port.quantization)).varying = port.varying;
    list.back().streaming = port.streaming;
  }
  return list;
}

ModelInfo infoOf(const ImportedModel& model) {
  ModelInfo info{.format = model.outline.format,
                 .operatorCounts = model.outline.operatorCounts,
                 .weightBytes = weightBytesOf(model.graph),
                 .macs = countMacs(model.graph),
                 .notes = model.notes,
                 .signature = model.outline.signature,
                 .signatures = model.outline.signatures};
  for (const Port& input : model.graph.inputs) info.inputs.push_back(infoOf(input, model.outline.inputs));
  for (const Port& output : model.graph.outputs) info.outputs.push_back(infoOf(output, model.outline.outputs));
  for (const State& state : model.graph.states)
    info.states.push_back(infoOf(Port{state.name, state.current, {}, state.varying}));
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
