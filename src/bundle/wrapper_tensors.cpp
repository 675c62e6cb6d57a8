#include "bundle/wrapper_tensors.h"

#include <set>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/symbol_table.h"
#include "bundle/wrapper_regions.h"

namespace ingot {
namespace {

using fmt::arg;

constexpr std::string_view unionOfRegion = R"(/* The {what}. The macros below name its arrays. */
union {type} {{
  uint8_t bytes[{bytes}];
{members}}};
extern union {type} {variable};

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

struct WrappedTensor {
  TensorSymbol symbol;
  /// "input" if its entry has no other, and otherwise "input_" and its name.
  std::string name;
};

std::vector<WrappedTensor> wrappedTensorsOf(const Bundle& bundle) {
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  const std::vector<std::string> functions = bundle.symbols();
  std::set<std::string> taken(functions.begin(), functions.end());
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
                                       describeType(symbol.tensor.type, symbol.tensor.varying));
  if (symbol.tensor.rows) return fmt::format("\n/* {}, by rows. */\n", what);
  if (symbol.space().isPort()) return fmt::format("\n/* {}, as the parameter {}. */\n", what, symbol.space().parameter);
  return fmt::format("\n/* {}, as a flat array. */\n#define {}_{} ({}.tensor{}.values)\n", what, symbol.entry.name,
                     name, wrappedRegionOf(bundle, symbol.space()).variable, position);
}

}  // namespace

std::string declareUnions(const Bundle& bundle) {
  const std::vector<WrappedTensor> tensors = wrappedTensorsOf(bundle);
  std::string text;
  for (const WrappedRegion& region : wrappedRegionsOf(bundle)) text += declareUnion(region, tensors);
  return text;
}

std::string declareTensors(const Bundle& bundle) {
  std::string text;
  for (size_t i = 0; const WrappedTensor& tensor : wrappedTensorsOf(bundle))
    text += declareTensor(bundle, tensor, i++) + converterOf(bundle, tensor);
  return text;
}

}  // namespace ingot
