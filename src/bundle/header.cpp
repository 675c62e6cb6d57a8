#include <array>

#include <fmt/format.h>

#include "bundle/bundle.h"
#include "bundle/names.h"

namespace ingot {
namespace {

constexpr std::string_view frame = R"(/* The bundle {name} for {target}, written by Ingot. Do not edit. */
#ifndef _GLOW_BUNDLE_{prefix}H
#define _GLOW_BUNDLE_{prefix}H

#include <stdint.h>

#ifndef _GLOW_BUNDLE_COMMON_DEFS
#define _GLOW_BUNDLE_COMMON_DEFS
#define GLOW_SUCCESS 0
#define GLOW_MEM_ALIGN(size) __attribute__((aligned(size)))
#define GLOW_GET_ADDR(mutableBaseAddr, placeholderOff) ((uint8_t *)(mutableBaseAddr) + (placeholderOff))
#endif

/* The caller owns three regions of these sizes in bytes, each aligned to {prefix}MEM_ALIGN.
 *   constantWeight  holds {name}.weights.bin, and is only read.
 *   mutableWeight   holds the tensors below, each dense and row-major at the offset that its first macro gives.
 *   activations     may hold anything, and may be shared by bundles that do not run at once. */
#define {prefix}CONSTANT_MEM_SIZE {constants}
#define {prefix}MUTABLE_MEM_SIZE {mutables}
#define {prefix}ACTIVATIONS_MEM_SIZE {activations}
#define {prefix}MEM_ALIGN {alignment}

/* No call takes more bytes of stack. */
#define {prefix}STACK_SIZE {stack}

/* {survival} */
#define {prefix}INPUTS_SURVIVE {survive}
{tensors}
#ifdef __cplusplus
extern "C" {{
#endif
{entries}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view parallelEntry = R"(
/* The same inference, with the same results, but large layers are divided into at most {prefix}THREADS tasks.
 * parallel_for must call task(context, i) once for each i in [0, count), in any order and on any threads, and return
 * when all have. It gets pool as its first argument. ingot_pool.h has one ready. */
#define {prefix}THREADS {threads}
int {symbol}(const uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations,
    void (*parallel_for)(void *pool, void (*task)(void *context, int index), void *context, int count), void *pool);
)";

constexpr std::array<std::string_view, 7> tensorSuffixes = {"_TYPE",  "_RANK",  "_SHAPE",     "_ELEMENTS",
                                                            "_BYTES", "_SCALE", "_ZERO_POINT"};

/// Printable ASCII with nothing that could end or nest a comment, or make a trigraph.
std::string forComment(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool plain = c >= ' ' && c <= '~' && std::string_view("*?\"\\").find(c) == std::string_view::npos;
    safe += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  return safe;
}

std::string cTypeOf(DType dtype) {
  switch (dtype) {
    case DType::Bool: return "uint8_t";
    case DType::F16: return "uint16_t";
    case DType::F32: return "float";
    case DType::F64: return "double";
    default: return fmt::format("{}_t", nameOf(dtype));
  }
}

std::string parenthesizedIfNegative(const std::string& number) {
  return number.starts_with('-') ? "(" + number + ")" : number;
}

std::string floatLiteral(double value) {
  const std::string digits = fmt::format("{}", static_cast<float>(value));
  return digits + (digits.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string describe(std::string_view role, const Placeholder& tensor, const TensorMacros& macros) {
  const TensorType& type = tensor.type;
  std::string text =
      fmt::format("\n/* {} \"{}\": {}{} */\n#define {} {}\n", role, forComment(tensor.name), toString(type),
                  tensor.quantization ? ", real = SCALE * (stored - ZERO_POINT)" : "", macros.offset, tensor.offset);
  // In the order of the suffixes. C has no empty initialiser, so a scalar's shape has one extent.
  std::vector<std::string> values = {cTypeOf(type.dtype), std::to_string(type.rank()),
                                     type.shape.empty() ? "{1}" : fmt::format("{{{}}}", fmt::join(type.shape, ", ")),
                                     std::to_string(type.elements()), std::to_string(type.bytes())};
  if (tensor.quantization) {
    values.push_back(floatLiteral(tensor.quantization->scale));
    values.push_back(std::to_string(tensor.quantization->zeroPoint));
  }
  for (size_t i = 0; i < values.size(); ++i) {
    text += fmt::format("#define {}{} {}\n", macros.stem, tensorSuffixes[i], parenthesizedIfNegative(values[i]));
  }
  return text;
}

std::vector<std::string> reservedNames(const Bundle& bundle) {
  std::vector<std::string> names = {bundle.name, resetSymbol(bundle.name)};
  for (const char* name :
       {"CONSTANT_MEM_SIZE", "MUTABLE_MEM_SIZE", "ACTIVATIONS_MEM_SIZE", "MEM_ALIGN", "STACK_SIZE", "INPUTS_SURVIVE"}) {
    names.push_back(macroPrefix(bundle.name) + name);
  }
  if (bundle.program.threads > 0) {
    names.insert(names.end(), {parallelSymbol(bundle.name), macroPrefix(bundle.name) + "THREADS"});
  }
  return names;
}

std::string tensorsOf(const Bundle& bundle) {
  const Program& program = bundle.program;
  const std::pair<const char*, const std::vector<Placeholder>&> groups[] = {
      {"Input", program.inputs}, {"Output", program.outputs}, {"State", program.states}};
  std::vector<std::string> names;
  for (const auto& [role, tensors] : groups) {
    for (const Placeholder& tensor : tensors) names.push_back(tensor.name);
  }
  const auto macros = chooseMacros(macroPrefix(bundle.name), names, reservedNames(bundle), tensorSuffixes);
  std::string text;
  auto next = macros.begin();
  for (const auto& [role, tensors] : groups) {
    for (const Placeholder& tensor : tensors) text += describe(role, tensor, *next++);
  }
  return text;
}

std::string entriesOf(const Bundle& bundle) {
  const auto declare = [](std::string_view comment, const std::string& symbol) {
    return fmt::format(
        "\n/* {} */\nint {}(const uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations);\n", comment,
        symbol);
  };
  std::string text =
      declare("Runs one inference. Gives 0, or another value if an index was out of range.", bundle.name);
  if (bundle.program.threads > 0) {
    text += fmt::format(fmt::runtime(parallelEntry), fmt::arg("prefix", macroPrefix(bundle.name)),
                        fmt::arg("threads", bundle.program.threads), fmt::arg("symbol", parallelSymbol(bundle.name)));
  }
  if (!bundle.program.states.empty()) {
    text += declare("Gives the state its initial value. Call it before the first inference.", resetSymbol(bundle.name));
  }
  if (const auto& functions = bundle.code.libmFunctions; !functions.empty()) {
    text += fmt::format("\n/* Link the C maths library (-lm), for: {}. */\n", fmt::join(functions, ", "));
  }
  return text;
}

}  // namespace

std::string headerOf(const Bundle& bundle) {
  using fmt::arg;
  const RegionSizes& sizes = bundle.program.sizes;
  const bool survive = bundle.program.inputsSurvive;
  return fmt::format(fmt::runtime(frame), arg("name", bundle.name), arg("prefix", macroPrefix(bundle.name)),
                     arg("target", forComment(bundle.target.spec.name)), arg("constants", sizes.constants),
                     arg("mutables", sizes.mutables), arg("activations", sizes.activations),
                     arg("alignment", sizes.alignment), arg("stack", bundle.code.stackBytes),
                     arg("survival", survive ? "An inference leaves its inputs as they were."
                                             : "An inference overwrites its inputs: write them anew before each."),
                     arg("survive", survive ? 1 : 0), arg("tensors", tensorsOf(bundle)),
                     arg("entries", entriesOf(bundle)));
}

}  // namespace ingot
