#include "bundle/wrapper.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/symbol_table.h"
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

/* The mutable region. The macros below name its arrays. */
union {name}_layout {{
  uint8_t bytes[{mutables}];
{members}}};
extern union {name}_layout {name}_memory;

/* Does nothing. Only the object that was compiled with this wrapper has it, so no other links. */
void {stamp}(void);
{entries}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view wrapperSource = R"(/* Written by Ingot. Do not edit. */
#include "{name}_instance.h"

/* Define these to place a region, as in -D{prefix}ACTIVATIONS_ATTRIBUTE='__attribute__((section(".dtcm")))'. */
#ifndef {prefix}MUTABLE_ATTRIBUTE
#define {prefix}MUTABLE_ATTRIBUTE
#endif
#ifndef {prefix}ACTIVATIONS_ATTRIBUTE
#define {prefix}ACTIVATIONS_ATTRIBUTE
#endif

GLOW_MEM_ALIGN({prefix}MEM_ALIGN) {prefix}MUTABLE_ATTRIBUTE union {name}_layout {name}_memory;
GLOW_MEM_ALIGN({prefix}MEM_ALIGN) {prefix}ACTIVATIONS_ATTRIBUTE static uint8_t {name}_activations[{activations}];
{weights}{entries})";

constexpr std::string_view weightsFromText = R"(GLOW_MEM_ALIGN({prefix}MEM_ALIGN) static const uint8_t {weights}[] = {{
#include "{name}.weights.txt"
{filler}}};
)";

constexpr std::string_view quantizer =
    R"(/* Rounds half {ties}, as the model's format does, and saturates. NaN gives the zero point. */
static inline {type} {function}(float real) {{
  const float steps = real / {stem}_SCALE;
  if (steps <= {fewest}) return {lowest};
  if (steps >= {most}) return {highest};
  const {wide} whole = steps > {fewest} ? ({wide})steps : 0;
  const float rest = steps - (float)whole;
  const int away = rest == 0.5f || rest == -0.5f ? {tie_moves} : rest > 0.5f || rest < -0.5f;
  return ({type})(whole + (rest < 0 ? -away : away) + {stem}_ZERO_POINT);
}}
)";

constexpr std::string_view dequantizer = R"(static inline float {function}({type} stored) {{
  return {stem}_SCALE * (float)(({wide})stored - {stem}_ZERO_POINT);
}}
)";

constexpr std::string_view restartingCall = R"(  const int status = {0};
  /* An inference that was abandoned may have updated only some of the state. */
  if (status != 0) {1}_restart();
  return status;
)";

constexpr std::string_view parallelParameters =
    "void (*parallel_for)(void *pool, void (*task)(void *context, int index), void *context, int count), void *pool";

/// C has no empty array.
int64_t arraySize(int64_t count) { return std::max<int64_t>(count, 1); }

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

std::string converterOf(const WrappedTensor& wrapped) {
  const TensorSymbol& symbol = wrapped.symbol;
  const DType dtype = symbol.tensor.type.dtype;
  if (!symbol.tensor.quantization || !isInteger(dtype) || sizeOf(dtype) > 4) return "";
  const bool isInput = symbol.role == Role::Input;
  const int64_t zeroPoint = symbol.tensor.quantization->zeroPoint;
  const bool toEven = symbol.tensor.quantization->tiesToEven;
  const int64_t lowest = Scalar::lowest(dtype).integer();
  const int64_t highest = Scalar::highest(dtype).integer();
  return fmt::format(
      fmt::runtime(isInput ? quantizer : dequantizer), arg("type", cTypeOf(dtype)), arg("stem", symbol.macros.stem),
      arg("function", fmt::format("{}_{}quantize_{}", symbol.entry.name, isInput ? "" : "de", wrapped.name)),
      arg("wide", sizeOf(dtype) < 4 ? "int32_t" : "int64_t"), arg("lowest", integerLiteral(lowest)),
      arg("highest", integerLiteral(highest)), arg("fewest", floatLiteral(static_cast<double>(lowest - zeroPoint))),
      arg("ties", toEven ? "to even" : "away from zero"), arg("tie_moves", toEven ? "whole % 2 != 0" : "1"),
      arg("most", floatLiteral(static_cast<double>(highest - zeroPoint))));
}

std::string declareRuns(const BundleEntry& entry) {
  const Program& program = entry.program;
  std::string text = fmt::format("\n/* Runs one inference{}. Gives 0 on success. */\nint {}_run(void);\n",
                                 program.inputsSurvive ? "" : ", which overwrites the inputs", entry.name);
  if (program.threads > 0) text += fmt::format("int {}_run_parallel({});\n", entry.name, parallelParameters);
  if (program.states.empty()) return text;
  return text + fmt::format(
                    "/* Makes the next run begin with the initial state, as the first does. */\n"
                    "void {}_restart(void);\n",
                    entry.name);
}

std::string defineRuns(const Bundle& bundle, const BundleEntry& entry, const std::string& stamp) {
  const std::string regions =
      fmt::format("{0}, {1}_memory.bytes, {1}_activations", bundle.weightsSymbol(), bundle.name);
  std::string text;
  std::string start = fmt::format("  {}();\n", stamp);
  if (!entry.program.states.empty()) {
    text = fmt::format("\nstatic char {0}_started;\n\nvoid {0}_restart(void) {{ {0}_started = 0; }}\n", entry.name);
    start += fmt::format("  if (!{0}_started) {1}({2});\n  {0}_started = 1;\n", entry.name, resetSymbol(entry.name),
                         regions);
  }
  const std::string call = fmt::format("{}({})", entry.name, regions);
  const bool mayLoseState = !entry.program.states.empty() && !hooksOf(entry.program).empty();
  text += fmt::format("\nint {}_run(void) {{\n{}{}}}\n", entry.name, start,
                      mayLoseState ? fmt::format(fmt::runtime(restartingCall), call, entry.name)
                                   : fmt::format("  return {};\n", call));
  if (entry.program.threads == 0) return text;
  return text + fmt::format("\nint {}_run_parallel({}) {{\n{}  return {}({}, parallel_for, pool);\n}}\n", entry.name,
                            parallelParameters, start, parallelSymbol(entry.name), regions);
}

}  // namespace

std::vector<std::string> wrapperSymbolsOf(const Bundle& bundle) {
  const std::string prefix = macroPrefix(bundle.name);
  std::vector<std::string> names = {prefix + "MUTABLE_ATTRIBUTE", prefix + "ACTIVATIONS_ATTRIBUTE"};
  for (const char* suffix : {"_layout", "_memory", "_activations"}) names.push_back(bundle.name + suffix);
  for (const BundleEntry& entry : bundle.entries) {
    for (const char* suffix : {"_run", "_run_parallel", "_restart", "_started"}) names.push_back(entry.name + suffix);
  }
  return names;
}

std::string wrapperHeaderOf(const Bundle& bundle, const ObjectCode& code) {
  const std::vector<WrappedTensor> tensors = wrappedTensorsOf(bundle);
  std::string members;
  std::string entries;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [symbol, name] = tensors[i];
    if (symbol.tensor.rows) {
      if (const std::string converter = converterOf(tensors[i]); !converter.empty()) entries += '\n' + converter;
      continue;
    }
    members += memberOf(symbol.tensor, i);
    entries += fmt::format("\n/* \"{}\": {}, as a flat array. */\n#define {}_{} ({}_memory.tensor{}.values)\n{}",
                           forComment(symbol.tensor.name), toString(symbol.tensor.type), symbol.entry.name, name,
                           bundle.name, i, converterOf(tensors[i]));
  }
  for (const BundleEntry& entry : bundle.entries) entries += declareRuns(entry);
  return fmt::format(fmt::runtime(wrapperHeader), arg("name", bundle.name), arg("prefix", macroPrefix(bundle.name)),
                     arg("mutables", arraySize(bundle.bytesOf(Region::Mutable))), arg("members", members),
                     arg("stamp", code.stamp), arg("entries", entries));
}

std::string wrapperSourceOf(const Bundle& bundle, const ObjectCode& code) {
  const std::string prefix = macroPrefix(bundle.name);
  std::string weights;
  if (!bundle.options.bundle.weights.embed) {
    weights = fmt::format(fmt::runtime(weightsFromText), arg("name", bundle.name), arg("prefix", prefix),
                          arg("weights", bundle.weightsSymbol()),
                          arg("filler", bundle.bytesOf(Region::Constants) == 0 ? "0" : ""));
  }
  std::string entries;
  for (const BundleEntry& entry : bundle.entries) entries += defineRuns(bundle, entry, code.stamp);
  return fmt::format(fmt::runtime(wrapperSource), arg("name", bundle.name), arg("prefix", prefix),
                     arg("activations", arraySize(bundle.bytesOf(Region::Activations))), arg("weights", weights),
                     arg("entries", entries));
}

}  // namespace ingot
