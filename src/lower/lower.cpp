#include "lower/lower.h"

#include <deque>

#include "lower/steps.h"
#include "lower/weights_hash.h"

namespace ingot {
namespace {

void addWeightsCheck(Functions& functions, const WeightsCheck& check, int64_t bytes) {
  const Parameter region{Parameter::Kind::Region, "constantWeight", "const uint8_t *constantWeight"};
  const auto code = functions.define(functions.declareEntry(check.symbol, {region}));
  const Val weights = code->argument(0, pointerTo(DType::U8));
  const auto verdict = [&](WeightsVerdict which) {
    return constant(*code, Scalar::ofInteger(functions.target().intType, static_cast<int>(which)));
  };
  const auto damagedUnless = [&](Val holds) {
    return Vals{select(holds, verdict(WeightsVerdict::Good), verdict(WeightsVerdict::Damaged))};
  };
  if (!check.layoutId)
    return code->finishWith(damagedUnless(equal(WeightsHash::generate(weights, bytes), check.id))[0]);

  // A file of another layout may be shorter, so no more of it is read.
  const auto wordAt = [&](int64_t offset) { return load(reinterpret(weights + offset, DType::U32), 1, 1); };
  const auto sumUp = [&] {
    const Val sum = WeightsHash::generate(weights + preface::ports, bytes - preface::ports);
    return damagedUnless(equal(sum, wordAt(preface::checksum)));
  };
  code->finishWith(code->branch(equal(wordAt(preface::layoutId), *check.layoutId), sumUp,
                                [&] { return Vals{verdict(WeightsVerdict::OtherLayout)}; })[0]);
}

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

std::vector<Export> exportsOf(const EntryPoint& entry) {
  const auto& [name, program] = entry;
  std::vector<Export> exports{{Export::Job::Inference, name, program}};
  if (program.threads > 0) exports.push_back({Export::Job::ParallelInference, parallelSymbol(name), program});
  if (!program.states.empty()) exports.push_back({Export::Job::Reset, resetSymbol(name), program});
  for (Export& exported : exports) exported.entry = name;
  return exports;
}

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
