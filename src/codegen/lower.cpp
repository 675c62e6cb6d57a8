#include "codegen/lower.h"

#include <algorithm>
#include <deque>

#include <llvm/IR/Module.h>

#include "codegen/data.h"
#include "codegen/dispatch.h"
#include "codegen/steps.h"
#include "codegen/weights_hash.h"
#include "schedule/calls.h"
#include "target/variants.h"

namespace ingot {
namespace {

/// The target itself, unless it chooses its instructions at run time.
std::vector<Target> usefulVariants(std::span<const EntryPoint> entries, const Target& target) {
  bool hasWordPairs = false;
  for (const EntryPoint& entry : entries) {
    forEachCall(entry.program.inference,
                [&](const Call& call) { hasWordPairs |= call.kernel->facts().multipliesWordPairs; });
  }
  std::vector<Target> variants;
  for (const Variant& variant : variantsOf(target.spec)) {
    if (variant.onlyForWordPairs && !hasWordPairs) continue;
    variants.emplace_back(describeTarget(variant.spec)).features.emplace(sharedLayoutFeature);
  }
  return variants.empty() ? std::vector{target} : variants;
}

void addWeightsCheck(Functions& functions, const WeightsCheck& check, int64_t bytes) {
  LlvmBuilder code(*functions.declareEntry(check.symbol, 1), functions.target());
  const Val hash = WeightsHash::generate(code.argument(0, pointerTo(DType::U8)), bytes);
  code.finishWith(convert(notEqual(hash, check.id), functions.target().intType));
}

void lowerEntries(std::span<const EntryPoint> entries, std::span<const Target> variants,
                  std::deque<Functions>& functions, const CodegenOptions& options) {
  // All are declared first, so that no internal function takes the name of one.
  std::vector<std::pair<Export, llvm::Function*>> exports;
  for (const EntryPoint& entry : entries) {
    for (const Export& exported : exportsOf(entry)) {
      exports.emplace_back(exported, functions.front().declareEntry(exported.symbol, exported.signature().size()));
    }
  }
  Debugger debugger(options.debug, functions.front());
  llvm::Function* chooser = variants.size() > 1 ? addChooser(functions.front(), variants) : nullptr;
  for (const auto& [exported, function] : exports) {
    std::vector<llvm::Function*> choices;
    for (Functions& variant : functions) {
      variant.enter(exported.program);
      choices.push_back(chooser ? variant.declareInternal("_" + exported.symbol, exported.signature().size())
                                : function);
      writeSteps(exported, variant, *choices.back(), debugger);
    }
    if (chooser) writeDispatch(*function, variants.front(), *chooser, choices);
  }
  debugger.finish();
}

}  // namespace

ExtraStack lowerProgram(std::span<const EntryPoint> entries, const Target& target, const CodegenOptions& options,
                        llvm::Module& module) {
  for (const DataSymbol& symbol : options.data) addDataSymbol(module, symbol);

  ExtraStack extraStack;
  const std::vector<Target> variants = usefulVariants(entries, target);
  std::deque<Functions> functions;
  for (const Target& variant : variants) {
    const std::string prefix = variants.size() > 1 ? options.name + "_" + variant.spec.name : options.name;
    functions.emplace_back(variant, prefix, module, extraStack);
  }
  if (options.weightsCheck) {
    addWeightsCheck(functions.front(), *options.weightsCheck, entries.front().program.regions[Region::Constants].bytes);
  }
  lowerEntries(entries, variants, functions, options);

  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) placeInSection(function, options.codeSection);
  }
  return extraStack;
}

}  // namespace ingot
