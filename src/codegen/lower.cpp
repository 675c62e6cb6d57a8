#include "codegen/lower.h"

#include <algorithm>
#include <deque>

#include "codegen/dispatch.h"
#include "codegen/steps.h"
#include "target/variants.h"

namespace ingot {
namespace {

struct Entry {
  /// What follows the bundle's name in its symbol.
  std::string suffix;
  const Block& steps;
  size_t parameters;
  bool hooks;
};

std::vector<Entry> entriesOf(const Program& program, const CodegenOptions& options) {
  std::vector<Entry> entries{{"", program.inference, plainParameters, options.layerHooks}};
  if (program.threads > 0) {
    entries.push_back({parallelSymbol(""), program.inference, parallelParameters, options.layerHooks});
  }
  if (!program.states.empty()) entries.push_back({resetSymbol(""), program.reset, plainParameters, /*hooks=*/false});
  return entries;
}

std::vector<Target> usefulVariants(const Program& program, const Target& target) {
  std::vector<Target> variants;
  for (const Variant& variant : variantsOf(target.spec)) {
    const auto gains = [&](const Layer& layer) { return layer.kernel.find(variant.onlyFor) != std::string::npos; };
    if (!variant.onlyFor.empty() && std::ranges::none_of(program.layers, gains)) continue;
    variants.emplace_back(describeTarget(variant.spec)).features.emplace(sharedLayoutFeature);
  }
  return variants;
}

ExtraStack lowerVariants(const Program& program, const std::vector<Target>& variants, const CodegenOptions& options,
                         llvm::Module& module) {
  ExtraStack extraStack;
  std::deque<Functions> functions;
  for (const Target& variant : variants) {
    functions.emplace_back(program, variant, options.name + "_" + variant.spec.name, module, extraStack);
  }
  llvm::Function* chooser = addChooser(functions.front(), variants);
  for (const Entry& entry : entriesOf(program, options)) {
    std::vector<llvm::Function*> choices;
    for (Functions& variant : functions) choices.push_back(variant.declareInternal(entry.suffix, entry.parameters));
    llvm::Function* exported = functions.front().declareEntry(options.name + entry.suffix, entry.parameters);
    writeDispatch(*exported, variants.front(), *chooser, choices);
    for (size_t i = 0; i < choices.size(); ++i)
      writeSteps(program, entry.steps, functions[i], *choices[i], entry.hooks);
  }
  return extraStack;
}

}  // namespace

ExtraStack lowerProgram(const Program& program, const Target& target, const CodegenOptions& options,
                        llvm::Module& module) {
  const std::vector<Target> variants = usefulVariants(program, target);
  if (!variants.empty()) return lowerVariants(program, variants, options, module);
  ExtraStack extraStack;
  Functions functions(program, target, options.name, module, extraStack);
  for (const Entry& entry : entriesOf(program, options)) {
    llvm::Function* exported = functions.declareEntry(options.name + entry.suffix, entry.parameters);
    writeSteps(program, entry.steps, functions, *exported, entry.hooks);
  }
  return extraStack;
}

}  // namespace ingot
