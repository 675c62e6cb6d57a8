#include "lower/lower.h"

#include <deque>

#include "lower/steps.h"

namespace ingot {
namespace {

/// Passes the arguments on to the one of `choices` that the chooser names.
void writeDispatch(FunctionBuilder& code, size_t parameters, Function chooser, std::span<const Function> choices) {
  Vals arguments;
  for (unsigned i = 0; i < parameters; ++i) arguments.push_back(code.argument(i, pointerTo(DType::U8)));
  const Val number = code.call(chooser, {});
  const std::function<Vals(size_t)> oneOfFirst = [&](size_t count) {
    const auto last = [&] { return Vals{code.call(choices[count - 1], arguments)}; };
    return count == 1 ? last() : code.branch(equal(number, count), last, [&] { return oneOfFirst(count - 1); });
  };
  code.finishWith(oneOfFirst(choices.size())[0]);
}

}  // namespace

void lowerEntries(std::span<const EntryPoint> entries, std::span<const Target> variants, const std::string& name,
                  const std::optional<WeightsCheck>& weightsCheck, const DebugPlan& debug, Module& module) {
  std::deque<Functions> functions;
  for (const Target& variant : variants) {
    functions.emplace_back(variant, variants.size() > 1 ? name + "_" + variant.spec.name : name, module);
  }
  Functions& baseline = functions.front();
  if (weightsCheck) addWeightsCheck(baseline, *weightsCheck, entries.front().program.regions[Region::Constants].bytes);

  // All are declared first, so that no internal function takes the name of one.
  std::vector<std::pair<Export, Function>> exports;
  for (const EntryPoint& entry : entries) {
    for (const Export& exported : exportsOf(entry)) {
      exports.emplace_back(exported, baseline.declareEntry(exported.symbol, exported.signature()));
    }
  }
  const Function chooser = variants.size() > 1 ? baseline.declareInternal("_choose", 0) : Function{};
  if (chooser) module.defineChooser(chooser, variants);

  Debugger debugger{debug, baseline};
  for (const auto& [exported, function] : exports) {
    const size_t parameters = exported.signature().size();
    std::vector<Function> choices;
    for (Functions& variant : functions) {
      variant.enter(exported);
      choices.push_back(chooser ? variant.declareInternal("_" + exported.symbol, parameters) : function);
      writeSteps(exported, variant, choices.back(), debugger);
    }
    if (chooser) writeDispatch(*baseline.define(function), parameters, chooser, choices);
  }
}

}  // namespace ingot
