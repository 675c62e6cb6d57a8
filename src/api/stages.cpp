#include "api/stages.h"

#include "api/chain.h"
#include "bundle/debug/callbacks.h"
#include "codegen/codegen.h"
#include "glow/options.h"
#include "import/cut.h"
#include "import/state_patterns.h"
#include "schedule/banks.h"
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

}  // namespace ingot
