#include "bundle/wrapper.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/symbol_table.h"
#include "import/decompose/noise.h"
#include "schedule/calls.h"

namespace ingot {
namespace {

using fmt::arg;

constexpr std::string_view wrapperHeader =
    R"(/* One instance of the bundle {name} in static memory, written by Ingot. Do not edit.
 * Link {name}_instance.c and the bundle's object. Fill the inputs, run, and read the outputs. */
#ifndef INGOT_INSTANCE_{prefix}H
#define INGOT_INSTANCE_{prefix}H

#include "{name}.h"

#ifdef __cplusplus
extern "C" {{
#endif
{hidden}
{unions}/* Does nothing. Only the object that was compiled with this wrapper has it, so no other links. */
void {stamp}(void);
{update}{entries}{shown}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view unionOfRegion = R"(/* The {what}. The macros below name its arrays. */
union {type} {{
  uint8_t bytes[{bytes}];
{members}}};
extern union {type} {variable};

)";

constexpr std::string_view wrapperSource = R"(/* Written by Ingot. Do not edit. */
#include "{name}_instance.h"

/* Define these to place a region, as in -D{example}='__attribute__((section(".dtcm")))'. */
{attributes}
{regions}{weights}{update}{entries})";

constexpr std::string_view updateDeclarations = R"(
/* The weights that the runs use: at first, those that the firmware was built with. */
const uint8_t *{name}_current_weights(void);
/* Checks other weights as {check} does, and gives its result, or 3 if they are not aligned to
 * {prefix}MEM_ALIGN. After 0, the runs use them where they lie, and begin with the initial state. */
int {name}_use_weights(const uint8_t *weights);
)";

constexpr std::string_view updateDefinitions = R"(
const uint8_t *{name}_current_weights(void) {{ return {name}_chosen_weights; }}

int {name}_use_weights(const uint8_t *weights) {{
  const int verdict = (uintptr_t)weights % {prefix}MEM_ALIGN != 0 ? 3 : {check}(weights);
  if (verdict != 0) return verdict;
  {name}_chosen_weights = weights;
{restarts}  return 0;
}}
)";

constexpr std::string_view weightsFromText = R"(GLOW_MEM_ALIGN({prefix}MEM_ALIGN) static const uint8_t {weights}[] = {{
#include "{name}.weights.txt"
{filler}}};
)";

constexpr std::string_view quantizer =
    R"(/* Rounds half {ties}, as the model's format does, and saturates. NaN gives the zero point. */
static inline {type} {function}(float real) {{
  const float steps = real / {scale};
  if (steps <= {fewest}) return {lowest};
  if (steps >= {most}) return {highest};
  const {wide} whole = steps > {fewest} ? ({wide})steps : 0;
  const float rest = steps - (float)whole;
  const int away = rest == 0.5f || rest == -0.5f ? {tie_moves} : rest > 0.5f || rest < -0.5f;
  return ({type})(whole + (rest < 0 ? -away : away) + {zero});
}}
)";

constexpr std::string_view dequantizer = R"(static inline float {function}({type} stored) {{
  return {scale} * (float)(({wide})stored - {zero});
}}
)";

constexpr std::string_view restartingCall = R"(  const int status = {0};
  /* An inference that was abandoned may have updated only some of the state. */
  if (status != 0) {1}_restart();
  return status;
)";

constexpr std::string_view seedDefinition = R"(
void {entry}_seed(uint64_t seed) {{
{start}  for (int i = 0; i < 8; ++i) {region}[{offset} + i] = ((const uint8_t *)&seed)[i];
}}
)";

std::string visibilityPragma(const Bundle& bundle, std::string_view change) {
  if (!bundle.options.object.hideSymbols) return "";
  return fmt::format("\n#if defined(__GNUC__) && !defined(_WIN32)\n#pragma GCC visibility {}\n#endif\n", change);
}

/// C has no empty array.
int64_t arraySize(int64_t count) { return std::max<int64_t>(count, 1); }

/// A region in RAM, as the wrapper defines it. One that holds tensors is a union of them.
struct WrappedRegion {
  AddressSpace space;
  std::string variable;
  std::string unionType;  ///< Empty for a plain array.
  std::string attribute;

  std::string address() const { return unionType.empty() ? variable : variable + ".bytes"; }
};

WrappedRegion wrappedRegionOf(const Bundle& bundle, const AddressSpace& space) {
  const bool holdsTensors = space.keeps == AddressSpace::Keeps::Values;
  const std::string stem = bundle.name + (space.isBank() ? "_" + space.name + "_bank" : "");
  const std::string variable = space.isBank() ? stem : stem + "_" + (holdsTensors ? "memory" : space.name);
  return {space, variable, holdsTensors ? stem + "_layout" : "",
          macroPrefix(bundle.name) + upperCase(space.name) + "_ATTRIBUTE"};
}

std::vector<WrappedRegion> wrappedRegionsOf(const Bundle& bundle) {
  std::vector<WrappedRegion> wrapped;
  for (const AddressSpace& space : bundle.regions().spaces) {
    if (space.isRam()) wrapped.push_back(wrappedRegionOf(bundle, space));
  }
  return wrapped;
}

struct WrappedTensor {
  TensorSymbol symbol;
  /// "input" if its entry has no other, and otherwise "input_" and its name.
  std::string name;
};

std::vector<WrappedTensor> wrappedTensorsOf(const Bundle& bundle) {
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  std::set<std::string> taken;
  for (const TensorSymbol& symbol : symbols) {
    taken.insert(symbol.macros.offset);
    for (const std::string_view suffix : tensorSuffixes) taken.insert(symbol.macros.stem + std::string(suffix));
  }
  std::vector<WrappedTensor> tensors;
  for (const TensorSymbol& symbol : symbols) {
    if (symbol.role == Role::State) continue;
    const bool isInput = symbol.role == Role::Input;
    const size_t siblings = (isInput ? symbol.entry.program.inputs : symbol.entry.program.outputs).size();
    const std::string wanted =
        (isInput ? "input" : "output") + (siblings == 1 ? "" : "_" + legalIdentifier(symbol.tensor.name));
    const auto isFree = [&](const std::string& name) { return !taken.contains(symbol.entry.name + "_" + name); };
    tensors.push_back({symbol, firstFree(wanted, isFree)});
    taken.insert(symbol.entry.name + "_" + tensors.back().name);
  }
  return tensors;
}

std::string memberOf(const Placeholder& tensor, size_t position) {
  return fmt::format("  struct {{ {}{} values[{}]; }} tensor{};\n",
                     tensor.offset > 0 ? fmt::format("uint8_t before[{}]; ", tensor.offset) : "",
                     cTypeOf(tensor.type.dtype), arraySize(tensor.type.elements()), position);
}

std::string converterOf(const Bundle& bundle, const WrappedTensor& wrapped) {
  const TensorSymbol& symbol = wrapped.symbol;
  const DType dtype = symbol.tensor.type.dtype;
  if (!symbol.tensor.quantization || !isInteger(dtype) || sizeOf(dtype) > 4) return "";
  const bool isInput = symbol.role == Role::Input;
  const int64_t zeroPoint = symbol.tensor.quantization->zeroPoint;
  const bool toEven = symbol.tensor.quantization->tiesToEven;
  const int64_t lowest = Scalar::lowest(dtype).integer();
  const int64_t highest = Scalar::highest(dtype).integer();
  const std::string ofWeights = bundle.layoutId ? fmt::format("({}_current_weights())", bundle.name) : "";
  const std::string zero = symbol.macros.stem + "_ZERO_POINT" + ofWeights;
  const auto stepsTo = [&](int64_t limit) {
    return bundle.layoutId ? fmt::format("{} - (float){}", floatLiteral(static_cast<double>(limit)), zero)
                           : floatLiteral(static_cast<double>(limit - zeroPoint));
  };
  return fmt::format(
      fmt::runtime(isInput ? quantizer : dequantizer), arg("type", cTypeOf(dtype)),
      arg("scale", symbol.macros.stem + "_SCALE" + ofWeights), arg("zero", zero),
      arg("function", fmt::format("{}_{}quantize_{}", symbol.entry.name, isInput ? "" : "de", wrapped.name)),
      arg("wide", sizeOf(dtype) < 4 ? "int32_t" : "int64_t"), arg("lowest", integerLiteral(lowest)),
      arg("highest", integerLiteral(highest)), arg("fewest", stepsTo(lowest)),
      arg("ties", toEven ? "to even" : "away from zero"), arg("tie_moves", toEven ? "whole % 2 != 0" : "1"),
      arg("most", stepsTo(highest)));
}

/// A run takes those of its entry's parameters that the wrapper has no memory for.
std::string prototypeOfRun(const Bundle& bundle, const BundleEntry& entry, const Export& exported) {
  const Signature signature = exported.signature();
  std::vector<std::string> parameters;
  for (const Parameter& parameter : std::span(signature).subspan(bundle.regions().shared().size()))
    parameters.push_back(parameter.declaration);
  if (parameters.empty()) parameters.emplace_back("void");
  return fmt::format("int {}_run{}({})", entry.name, exported.job == Export::Job::ParallelInference ? "_parallel" : "",
                     fmt::join(parameters, ", "));
}

std::string callOfExport(const Bundle& bundle, const Export& exported) {
  std::vector<std::string> arguments{bundle.layoutId ? bundle.name + "_chosen_weights" : bundle.weightsSymbol()};
  for (const WrappedRegion& region : wrappedRegionsOf(bundle)) arguments.push_back(region.address());
  const Signature signature = exported.signature();
  for (const Parameter& parameter : std::span(signature).subspan(arguments.size())) arguments.push_back(parameter.name);
  return fmt::format("{}({})", exported.symbol, fmt::join(arguments, ", "));
}

/// Null for a program that draws no random numbers.
const Placeholder* seedOf(const Program& program) {
  const auto state = std::ranges::find(program.states, seedName, &Placeholder::name);
  return state == program.states.end() || state->type != seedType() ? nullptr : &*state;
}

std::string declareRuns(const Bundle& bundle, const BundleEntry& entry) {
  const Program& program = entry.program;
  std::string text = fmt::format("\n/* Runs one inference{}. Gives 0 on success. */\n",
                                 program.inputsSurvive ? "" : ", which overwrites the inputs");
  for (const Export& exported : exportsOf({entry.name, program})) {
    if (exported.job != Export::Job::Reset) text += prototypeOfRun(bundle, entry, exported) + ";\n";
  }
  if (seedOf(program))
    text += fmt::format("/* Decides the random numbers of the runs that follow. */\nvoid {}_seed(uint64_t seed);\n",
                        entry.name);
  if (program.states.empty()) return text;
  return text + fmt::format(
                    "/* Makes the next run begin with the initial state, as the first does. */\n"
                    "void {}_restart(void);\n",
                    entry.name);
}

/// The entries that share states begin, and begin again, all at once.
std::vector<const BundleEntry*> startingWith(const Bundle& bundle, const BundleEntry& entry) {
  std::vector<const BundleEntry*> entries;
  for (const BundleEntry& other : bundle.entries) {
    if (&other == &entry || (entry.program.sharesState() && other.program.sharesState())) entries.push_back(&other);
  }
  return entries;
}

std::string defineRuns(const Bundle& bundle, const BundleEntry& entry, const std::string& stamp) {
  const std::vector<Export> exports = exportsOf({entry.name, entry.program});
  std::string text;
  std::string start = fmt::format("  {}();\n", stamp);
  if (!entry.program.states.empty()) {
    const std::vector<const BundleEntry*> together = startingWith(bundle, entry);
    const std::string started = together.front()->name + "_started";
    if (together.front() == &entry) text = fmt::format("\nstatic char {};\n", started);
    text += fmt::format("\nvoid {}_restart(void) {{ {} = 0; }}\n", entry.name, started);
    for (const BundleEntry* other : together) {
      const std::vector<Export> others = exportsOf({other->name, other->program});
      start += fmt::format("  if (!{}) {};\n", started,
                           callOfExport(bundle, *std::ranges::find(others, Export::Job::Reset, &Export::job)));
    }
    start += fmt::format("  {} = 1;\n", started);
  }
  if (const Placeholder* seed = seedOf(entry.program)) {
    text += fmt::format(fmt::runtime(seedDefinition), arg("entry", entry.name), arg("start", start),
                        arg("offset", seed->offset),
                        arg("region", wrappedRegionOf(bundle, bundle.regions()[seed->region]).address()));
  }
  const bool mayLoseState = !entry.program.states.empty() && !hooksOf(entry.program).empty();
  for (const Export& exported : exports) {
    if (exported.job == Export::Job::Reset) continue;
    const std::string call = callOfExport(bundle, exported);
    text += fmt::format("\n{} {{\n{}{}}}\n", prototypeOfRun(bundle, entry, exported), start,
                        mayLoseState ? fmt::format(fmt::runtime(restartingCall), call, entry.name)
                                     : fmt::format("  return {};\n", call));
  }
  return text;
}

std::string declareUnion(const WrappedRegion& region, std::span<const WrappedTensor> tensors) {
  if (region.unionType.empty()) return "";
  const AddressSpace& space = region.space;
  std::string members;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Placeholder& tensor = tensors[i].symbol.tensor;
    if (tensor.region == space.region && !tensor.rows) members += memberOf(tensor, i);
  }
  return fmt::format(fmt::runtime(unionOfRegion), arg("what", space.name + (space.isBank() ? " bank" : " region")),
                     arg("type", region.unionType), arg("bytes", arraySize(space.bytes)), arg("members", members),
                     arg("variable", region.variable));
}

std::string declareTensor(const Bundle& bundle, const WrappedTensor& wrapped, size_t position) {
  const auto& [symbol, name] = wrapped;
  const std::string what = fmt::format("\"{}\": {}", forComment(symbol.tensor.name),
                                       toString(symbol.tensor.type) + describeLengths(symbol.tensor.varying));
  if (symbol.tensor.rows) return fmt::format("\n/* {}, by rows. */\n", what);
  if (symbol.space().isPort()) return fmt::format("\n/* {}, as the parameter {}. */\n", what, symbol.space().parameter);
  return fmt::format("\n/* {}, as a flat array. */\n#define {}_{} ({}.tensor{}.values)\n", what, symbol.entry.name,
                     name, wrappedRegionOf(bundle, symbol.space()).variable, position);
}

/// Nothing unless the bundle is updatable.
std::string textOfUpdate(const Bundle& bundle, std::string_view pattern) {
  if (!bundle.layoutId) return "";
  std::string restarts;
  for (const BundleEntry& entry : bundle.entries) {
    if (!entry.program.states.empty()) restarts += fmt::format("  {}_restart();\n", entry.name);
  }
  return fmt::format(fmt::runtime(pattern), arg("name", bundle.name), arg("prefix", macroPrefix(bundle.name)),
                     arg("check", bundle.weightsCheckSymbol()), arg("restarts", restarts));
}

}  // namespace

std::vector<std::string> wrapperSymbolsOf(const Bundle& bundle) {
  std::vector<std::string> names;
  for (const WrappedRegion& region : wrappedRegionsOf(bundle)) {
    names.insert(names.end(), {region.attribute, region.variable});
    if (!region.unionType.empty()) names.push_back(region.unionType);
  }
  for (const char* suffix : {"_current_weights", "_use_weights", "_chosen_weights"}) {
    if (bundle.options.model.updatable) names.push_back(bundle.name + suffix);
  }
  for (const BundleEntry& entry : bundle.entries) {
    for (const char* suffix : {"_run", "_run_parallel", "_restart", "_started"}) names.push_back(entry.name + suffix);
    if (seedOf(entry.program)) names.push_back(entry.name + "_seed");
  }
  return names;
}

std::string wrapperHeaderOf(const Bundle& bundle, const ObjectCode& code) {
  const std::vector<WrappedTensor> tensors = wrappedTensorsOf(bundle);
  std::string unions;
  for (const WrappedRegion& region : wrappedRegionsOf(bundle)) unions += declareUnion(region, tensors);
  std::string entries;
  for (size_t i = 0; i < tensors.size(); ++i)
    entries += declareTensor(bundle, tensors[i], i) + converterOf(bundle, tensors[i]);
  for (const BundleEntry& entry : bundle.entries) entries += declareRuns(bundle, entry);
  return fmt::format(fmt::runtime(wrapperHeader), arg("hidden", visibilityPragma(bundle, "push(hidden)")),
                     arg("shown", visibilityPragma(bundle, "pop")), arg("name", bundle.name),
                     arg("prefix", macroPrefix(bundle.name)), arg("unions", unions), arg("stamp", code.stamp),
                     arg("update", textOfUpdate(bundle, updateDeclarations)), arg("entries", entries));
}

std::string wrapperSourceOf(const Bundle& bundle, const ObjectCode& code) {
  const std::string prefix = macroPrefix(bundle.name);
  const std::vector<WrappedRegion> wrapped = wrappedRegionsOf(bundle);
  std::string attributes;
  std::string regions;
  for (const auto& [space, variable, unionType, attribute] : wrapped) {
    attributes += fmt::format("#ifndef {0}\n#define {0}\n#endif\n", attribute);
    regions += fmt::format("GLOW_MEM_ALIGN({}MEM_ALIGN) {} ", prefix, attribute);
    regions += unionType.empty() ? fmt::format("static uint8_t {}[{}];\n", variable, arraySize(space.bytes))
                                 : fmt::format("union {} {};\n", unionType, variable);
  }
  std::string weights;
  if (!bundle.options.bundle.weights.embed) {
    weights =
        fmt::format(fmt::runtime(weightsFromText), arg("name", bundle.name), arg("prefix", prefix),
                    arg("weights", bundle.weightsSymbol()), arg("filler", bundle.regions().flash() == 0 ? "0" : ""));
  }
  if (bundle.layoutId)
    weights += fmt::format("static const uint8_t *{}_chosen_weights = {};\n", bundle.name, bundle.weightsSymbol());
  std::string entries;
  for (const BundleEntry& entry : bundle.entries) entries += defineRuns(bundle, entry, code.stamp);
  const WrappedRegion& fastest = bundle.regions().hasBanks() ? wrapped.front() : wrapped.back();
  return fmt::format(fmt::runtime(wrapperSource), arg("name", bundle.name), arg("example", fastest.attribute),
                     arg("attributes", attributes), arg("regions", regions), arg("weights", weights),
                     arg("update", textOfUpdate(bundle, updateDefinitions)), arg("entries", entries));
}

}  // namespace ingot
