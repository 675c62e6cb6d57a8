#include "bundle/header_layout.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/constant_list.h"
#include "bundle/custom_operators.h"
#include "bundle/symbol_table.h"
#include "schedule/row_ports.h"

namespace ingot {
namespace {

constexpr std::string_view regionsComment = R"(
/* The caller owns three regions, whose sizes in bytes and alignment {where}.
 *   constantWeight  holds {weights}, and is only read.
 *   mutableWeight   holds the tensors below, each dense and row-major at the offset that {offset} gives.
 *   activations     may hold anything, and may be shared by bundles that do not run at once. */
)";

std::string describeRegions(const Bundle& bundle) {
  const bool dynamic = bundle.isDynamic();
  const bool embeds = bundle.options.bundle.weights.embed;
  return fmt::format(fmt::runtime(regionsComment),
                     fmt::arg("where", dynamic ? "are in " + bundle.configSymbol() : "follow"),
                     fmt::arg("weights", embeds ? bundle.weightsSymbol() : bundle.name + ".weights.bin"),
                     fmt::arg("offset", dynamic ? "the symbol table" : "its first macro")) +
         (dynamic ? "" : regionMacros(bundle));
}

/// A comment, and with the static API a macro.
std::string fact(const Bundle& bundle, const std::string& sentence, std::string_view macro, const std::string& value) {
  const std::string comment = fmt::format("\n/* {} */\n", sentence);
  return bundle.isDynamic() ? comment : fmt::format("{}#define {} {}\n", comment, macro, value);
}

/// In the order of `rowSuffixes`.
Dims rowFactsOf(const TensorSymbol& symbol) {
  const Placeholder& tensor = symbol.tensor;
  const int64_t rows = tensor.type.shape[tensor.rows->axis];
  return {tensor.rows->index, tensor.rows->axis, rows, tensor.type.bytes() / rows,
          trafficOf(symbol.entry.program, tensor).rowsAtOnce};
}

std::string placeMacros(const TensorSymbol& symbol) {
  if (!symbol.tensor.rows) return fmt::format("#define {} {}\n", symbol.macros.offset, symbol.tensor.offset);
  std::string text;
  for (size_t i = 0; const int64_t value : rowFactsOf(symbol)) {
    text += fmt::format("#define {}{} {}\n", symbol.macros.stem, rowSuffixes[i++], value);
  }
  return text;
}

std::string tensorMacros(const TensorSymbol& symbol) {
  const Placeholder& tensor = symbol.tensor;
  const TensorType& type = tensor.type;
  // In the order of the suffixes. C has no empty initialiser, so a scalar's shape has one extent.
  std::vector<std::string> values = {cTypeOf(type.dtype), std::to_string(type.rank()),
                                     type.shape.empty() ? "{1}" : fmt::format("{{{}}}", fmt::join(type.shape, ", ")),
                                     std::to_string(type.elements()), std::to_string(type.bytes())};
  if (tensor.quantization) {
    values.push_back(floatLiteral(tensor.quantization->scale));
    values.push_back(integerLiteral(tensor.quantization->zeroPoint));
  }
  std::string text = placeMacros(symbol);
  for (size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("#define {}{} {}\n", symbol.macros.stem, tensorSuffixes[i], values[i]);
  }
  return text;
}

std::string describeTensor(const Bundle& bundle, const TensorSymbol& symbol) {
  constexpr std::string_view roles[] = {"Input", "Output", "State"};
  const auto& quantization = symbol.tensor.quantization;
  std::string text =
      fmt::format("\n/* {} \"{}\"{}: {}", roles[static_cast<int>(symbol.role)], forComment(symbol.tensor.name),
                  bundle.entries.size() > 1 ? " of " + symbol.entry.name : "", toString(symbol.tensor.type));
  if (symbol.tensor.rows) text += ", by rows";
  if (!bundle.isDynamic()) {
    return text + (quantization ? ", real = SCALE * (stored - ZERO_POINT) */\n" : " */\n") + tensorMacros(symbol);
  }
  if (quantization) {
    text += fmt::format(", real = {} * (stored - {})", floatLiteral(quantization->scale),
                        integerLiteral(quantization->zeroPoint));
  }
  if (symbol.tensor.rows) {
    const Dims facts = rowFactsOf(symbol);
    return text + fmt::format(".\n * Its index is {}. Along axis {} it has {} rows of {} bytes, at most {} to a call. */",
                              facts[0], facts[1], facts[2], facts[3], facts[4]);
  }
  return text + fmt::format(". Its symbol is \"{}\". */", symbol.name);
}

std::string describeWeightsId(const Bundle& bundle, uint32_t weightsId, const std::vector<TensorSymbol>& symbols) {
  // A tensor of that name keeps its macro.
  const std::string macro = firstFree(macroPrefix(bundle.name) + "WEIGHTS_ID", [&](const std::string& name) {
    return std::ranges::none_of(symbols, [&](const TensorSymbol& symbol) { return symbol.macros.offset == name; });
  });
  const std::string id = fmt::format("0x{:08x}u", weightsId);
  return fact(bundle, fmt::format("The weights that belong to this object have the FNV-1a hash {}.", id), macro, id);
}

std::string describeConstants(const Bundle& bundle) {
  std::string text = "\n/* The constants, as the kernels have packed them:\n *     offset      bytes\n";
  for (const auto& [constant, reader] : listConstants(bundle)) {
    text += fmt::format(" * {:>10} {:>10}  {}, for \"{}\"\n", constant->offset, constant->bytes,
                        toString(constant->contents.type()), forComment(reader));
  }
  return text + " */\n";
}

}  // namespace

std::string regionMacros(const Bundle& bundle) {
  const std::string prefix = macroPrefix(bundle.name);
  std::string text;
  for (const AddressSpace& space : bundle.regions().spaces) {
    text += fmt::format("#define {}{} {}\n", prefix, space.sizeMacro, space.bytes);
  }
  return text + fmt::format("#define {}MEM_ALIGN {}\n", prefix, bundle.regions().alignment);
}

std::string describeLayout(const Bundle& bundle, const ObjectCode& code) {
  const std::string prefix = macroPrefix(bundle.name);
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  const bool survive = bundle.entries.front().program.inputsSurvive;
  std::string text = describeRegions(bundle);
  text += code.stackIsKnown ? fact(bundle, describeStack(code), prefix + "STACK_SIZE", std::to_string(code.stackBytes))
                            : fmt::format("\n/* {} */\n", describeStack(code));
  text += fact(bundle,
               survive ? "An inference leaves its inputs as they were."
                       : "An inference overwrites its inputs: write them anew before each.",
               prefix + "INPUTS_SURVIVE", survive ? "1" : "0");
  if (code.weightsId) text += describeWeightsId(bundle, *code.weightsId, symbols);
  for (const TensorSymbol& symbol : symbols) text += describeTensor(bundle, symbol);
  if (bundle.isDynamic()) text += '\n';
  if (bundle.options.bundle.verboseHeader) text += describeConstants(bundle);
  return text;
}

}  // namespace ingot
