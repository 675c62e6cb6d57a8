#include "bundle/header_layout.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/constant_list.h"
#include "bundle/stream_facts.h"
#include "bundle/symbol_table.h"
#include "bundle/weights.h"
#include "schedule/row_ports.h"

namespace ingot {
namespace {

constexpr std::string_view regionsComment = R"(
/* The caller owns {count} regions, whose sizes in bytes and alignment {where}.
{lines}{remark} */
)";

constexpr std::string_view banksRemark =
    R"(
 * The banks come fastest first. Each tensor below is dense and row-major, at the offset that its first macro gives, in
 * the bank whose position its _BANK macro gives.)";

constexpr std::string_view portsRemark =
    R"(
 * The inputs and outputs lie in none of them. Each is dense and row-major, aligned as its elements, and anywhere that
 * the caller likes, but an output overlaps nothing else.)";

constexpr std::string_view prefaceReaders = R"(
#ifndef INGOT_HAS_WEIGHTS_WORD
#define INGOT_HAS_WEIGHTS_WORD
union ingot_weights_word { uint8_t bytes[4]; float real; int32_t integer; };
static inline union ingot_weights_word ingot_weights_word_at(const uint8_t *weights, int offset) {
  union ingot_weights_word word;
  for (int i = 0; i < 4; ++i) word.bytes[i] = weights[offset + i];
  return word;
}
#endif
)";

std::string purposeOf(const Bundle& bundle, const AddressSpace& space) {
  if (space.isConstant()) {
    const bool embeds = bundle.options.bundle.weights.embed;
    return fmt::format("holds {}, and is only read.", embeds ? bundle.weightsSymbol() : bundle.name + ".weights.bin");
  }
  if (space.keeps == AddressSpace::Keeps::Nothing)
    return "may hold anything, and may be shared by bundles that do not run at once.";
  if (space.isBank()) return "holds some of the tensors below, and working memory.";
  return fmt::format("holds the {} below, each dense and row-major at the offset that {} gives.",
                     bundle.options.memory.portPointers ? "states" : "tensors",
                     bundle.isDynamic() ? "the symbol table" : "its first macro");
}

std::string describeRegions(const Bundle& bundle) {
  constexpr std::string_view counts[] = {"two", "three", "four", "five", "six", "seven", "eight"};
  const std::vector<AddressSpace> spaces = bundle.regions().shared();
  std::vector<std::string> lines;
  for (const AddressSpace& space : spaces)
    lines.push_back(fmt::format(" *   {:<14}  {}", space.parameter, purposeOf(bundle, space)));
  const std::string remark = fmt::format("{}{}", bundle.regions().hasBanks() ? banksRemark : "",
                                         bundle.options.memory.portPointers ? portsRemark : "");
  return fmt::format(fmt::runtime(regionsComment), fmt::arg("count", counts[spaces.size() - 2]),
                     fmt::arg("where", bundle.isDynamic() ? "are in " + bundle.configSymbol() : "follow"),
                     fmt::arg("lines", fmt::format("{}", fmt::join(lines, "\n"))), fmt::arg("remark", remark)) +
         (bundle.isDynamic() ? "" : regionMacros(bundle));
}

/// A comment, and with the static API a macro.
std::string fact(const Bundle& bundle, const std::string& sentence, std::string_view macro, const std::string& value) {
  const std::string comment = fmt::format("\n/* {} */\n", sentence);
  return bundle.isDynamic() ? comment : fmt::format("{}#define {} {}\n", comment, macro, value);
}

std::string describeStack(const Bundle& bundle, const ObjectCode& code) {
  if (!code.stackIsKnown)
    return "\n/* The stack that a call takes is unknown, as another compiler generates the code. */\n";
  const std::string gaps =
      code.stackGaps.empty() ? "" : fmt::format(", apart from: {}", fmt::join(code.stackGaps, ", "));
  return fact(bundle, fmt::format("No call takes more than {} bytes of stack{}.", code.stackBytes, forComment(gaps)),
              macroPrefix(bundle.name) + "STACK_SIZE", std::to_string(code.stackBytes));
}

/// In the order of `rowSuffixes`.
Dims rowFactsOf(const TensorSymbol& symbol) {
  const Placeholder& tensor = symbol.tensor;
  const int64_t rows = tensor.type.shape[tensor.rows->axis];
  return {tensor.rows->index, tensor.rows->axis, rows, tensor.type.bytes() / rows,
          trafficOf(symbol.entry.program, tensor).rowsAtOnce};
}

std::string placeMacros(const TensorSymbol& symbol) {
  const AddressSpace& space = symbol.space();
  if (space.isPort()) return "";
  if (!symbol.tensor.rows) {
    const std::string offset = fmt::format("#define {} {}\n", symbol.macros.offset, symbol.tensor.offset);
    if (!space.isBank()) return offset;
    return offset + fmt::format("#define {}_BANK {}\n", symbol.macros.stem, static_cast<int>(space.region) - 1);
  }
  std::string text;
  for (size_t i = 0; const int64_t value : rowFactsOf(symbol)) {
    text += fmt::format("#define {}{} {}\n", symbol.macros.stem, rowSuffixes[i++], value);
  }
  return text;
}

/// Those of an updatable bundle take the weights, and read them.
std::string scaleMacros(const Bundle& bundle, const TensorSymbol& symbol) {
  const std::string& stem = symbol.macros.stem;
  if (const std::optional<int64_t> offset = offsetOfScale(bundle, symbol.tensor)) {
    return fmt::format(
        "#define {0}_SCALE(weights) (ingot_weights_word_at(weights, {1}).real)\n"
        "#define {0}_ZERO_POINT(weights) (ingot_weights_word_at(weights, {2}).integer)\n",
        stem, *offset, *offset + 4);
  }
  const std::optional<Quantization>& quantization = symbol.tensor.quantization;
  if (!quantization) return "";
  return fmt::format("#define {0}_SCALE {1}\n#define {0}_ZERO_POINT {2}\n", stem, floatLiteral(quantization->scale),
                     integerLiteral(quantization->zeroPoint));
}

std::string tensorMacros(const Bundle& bundle, const TensorSymbol& symbol) {
  const Placeholder& tensor = symbol.tensor;
  const TensorType& type = tensor.type;
  // In the order of the suffixes. C has no empty initialiser, so a scalar's shape has one extent.
  std::vector<std::string> values = {cTypeOf(type.dtype), std::to_string(type.rank()),
                                     type.shape.empty() ? "{1}" : fmt::format("{{{}}}", fmt::join(type.shape, ", ")),
                                     std::to_string(type.elements()), std::to_string(type.bytes())};
  std::string text = placeMacros(symbol);
  for (size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("#define {}{} {}\n", symbol.macros.stem, tensorSuffixes[i], values[i]);
  }
  return text + scaleMacros(bundle, symbol);
}

/// What the dynamic API says in place of `placeMacros`, after a comment's first sentence.
std::string howToFind(const TensorSymbol& symbol) {
  if (!symbol.tensor.rows) return fmt::format(" Its symbol is \"{}\".", symbol.name);
  const Dims facts = rowFactsOf(symbol);
  return fmt::format("\n * Its index is {}. Along axis {} it has {} rows of {} bytes, at most {} to a call.", facts[0],
                     facts[1], facts[2], facts[3], facts[4]);
}

std::string describeTensor(const Bundle& bundle, const TensorSymbol& symbol) {
  constexpr std::string_view roles[] = {"Input", "Output", "State"};
  const auto& quantization = symbol.tensor.quantization;
  std::string text =
      fmt::format("\n/* {} \"{}\"{}: {}", roles[static_cast<int>(symbol.role)], forComment(symbol.tensor.name),
                  bundle.entries.size() > 1 ? " of " + symbol.entry.name : "",
                  describeType(symbol.tensor.type, symbol.tensor.varying));
  const AddressSpace& space = symbol.space();
  if (symbol.tensor.rows) {
    text += ", by rows";
  } else if (space.isPort() || space.isBank()) {
    text += (space.isPort() ? ", as the parameter " : ", in ") + space.parameter;
  }
  const char* meaning = quantization ? ", real = SCALE * (stored - ZERO_POINT)" : "";
  if (!bundle.isDynamic()) return text + meaning + " */\n" + tensorMacros(bundle, symbol);
  if (bundle.layoutId) return text + meaning + "." + howToFind(symbol) + " */\n" + scaleMacros(bundle, symbol);
  if (quantization) {
    text += fmt::format(", real = {} * (stored - {})", floatLiteral(quantization->scale),
                        integerLiteral(quantization->zeroPoint));
  }
  return text + "." + howToFind(symbol) + " */";
}

std::string describeStreaming(const Bundle& bundle, const TensorSymbol& symbol,
                              const std::vector<TensorSymbol>& symbols) {
  std::string text;
  for (const auto& [key, value, meaning] : streamFactsOf(symbol.tensor, symbol.role == Role::Output)) {
    const std::string macro = freeMacro(symbol.macros.stem + "_" + upperCase(key), symbols);
    text += fact(bundle, meaning, macro, std::to_string(value));
  }
  return text;
}

std::string describeDelay(const Bundle& bundle, const std::vector<TensorSymbol>& symbols) {
  std::optional<int64_t> delay;
  for (const BundleEntry& entry : bundle.entries) delay = std::max(delay, largestDelayOf(entry.program));
  if (!delay) return "";
  return fact(bundle, fmt::format("No output of the stream comes more than {} of its samples late.", *delay),
              freeMacro(macroPrefix(bundle.name) + "DELAY", symbols), std::to_string(*delay));
}

std::string describeWeightsId(const Bundle& bundle, uint32_t weightsId, const std::vector<TensorSymbol>& symbols) {
  const std::string macro = freeMacro(macroPrefix(bundle.name) + "WEIGHTS_ID", symbols);
  const std::string id = fmt::format("0x{:08x}u", weightsId);
  return fact(bundle, fmt::format("The weights that belong to this object have the FNV-1a hash {}.", id), macro, id);
}

std::string describeLayoutId(const Bundle& bundle) {
  const std::string id = fmt::format("0x{:08x}u", *bundle.layoutId);
  return fact(bundle, fmt::format("The weights of any training suit this object if their first word is {}.", id),
              macroPrefix(bundle.name) + "LAYOUT_ID", id) +
         std::string(prefaceReaders);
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
  for (const AddressSpace& space : bundle.regions().shared()) {
    text += fmt::format("#define {}{} {}\n", prefix, space.sizeMacro, space.bytes);
  }
  return text + fmt::format("#define {}MEM_ALIGN {}\n", prefix, bundle.regions().alignment);
}

std::string describeLayout(const Bundle& bundle, const ObjectCode& code) {
  const std::string prefix = macroPrefix(bundle.name);
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  const bool survive = bundle.entries.front().program.inputsSurvive;
  std::string text = describeRegions(bundle) + describeStack(bundle, code);
  text += fact(bundle,
               survive ? "An inference leaves its inputs as they were."
                       : "An inference overwrites its inputs: write them anew before each.",
               prefix + "INPUTS_SURVIVE", survive ? "1" : "0");
  if (bundle.options.memory.sharePorts && bundle.entries.size() > 1)
    text +=
        "\n/* The entries share memory: running one, or writing its inputs, spoils the others' inputs and outputs. "
        "*/\n";
  if (bundle.layoutId) text += describeLayoutId(bundle);
  if (code.weightsId && !bundle.layoutId) text += describeWeightsId(bundle, *code.weightsId, symbols);
  text += describeDelay(bundle, symbols);
  for (const TensorSymbol& symbol : symbols)
    text += describeTensor(bundle, symbol) + describeStreaming(bundle, symbol, symbols);
  if (bundle.isDynamic()) text += '\n';
  if (bundle.options.bundle.verboseHeader) text += describeConstants(bundle);
  return text;
}

}  // namespace ingot
