#include "codegen/c/file.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "codegen/c/expressions.h"
#include "support/escaping.h"
#include "support/overloaded.h"

namespace ingot::c {
namespace {

constexpr std::string_view floatRules = R"(
/* Each float operation must round once, as it is written. */
#ifdef __FAST_MATH__
#error "compile this file without -ffast-math"
#endif
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__) && !defined(__STRICT_ANSI__)
#pragma GCC optimize("fp-contract=off")
#elif defined(_MSC_VER)
#pragma fp_contract(off)
#endif
)";

constexpr std::string_view byteOrderRule = R"(
#if defined(__BYTE_ORDER__) && defined(__ORDER_{0}_ENDIAN__) && __BYTE_ORDER__ != __ORDER_{0}_ENDIAN__
#error "the weights are laid out for a {1}-endian processor"
#endif
)";

constexpr std::string_view layerMacro = R"(
/* Each layer stays a function, so that their frames on the stack do not add up. */
#if defined(__GNUC__) && !defined(INGOT_PLAIN_C)
#define INGOT_LAYER __attribute__((noinline)) static
#else
#define INGOT_LAYER static
#endif
)";

/// C99 has no static assertion.
std::string requirement(std::string_view name, const std::string& condition) {
  return fmt::format("typedef char ingot_needs_{}[{} ? 1 : -1];\n", name, condition);
}

std::string inLines(size_t count, size_t perLine, const std::function<std::string(size_t)>& item) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += (i % perLine == 0 ? "\n    " : " ") + item(i) + ",";
  return "{" + text + "\n}";
}

std::string initializerOf(const Datum& datum) {
  const auto ofBytes = [](const SharedBytes& bytes) {
    // C has no empty array.
    return inLines(std::max<size_t>(bytes.size(), 1), 24, [&](size_t i) {
      return i < bytes.size() ? std::to_string(std::to_integer<int>(bytes.span()[i])) : "0";
    });
  };
  const auto ofFields = [](const Datum::Fields& fields) {
    std::vector<std::string> texts;
    for (const Datum& field : fields) texts.push_back(initializerOf(field));
    return fmt::format("{{{}}}", fmt::join(texts, ", "));
  };
  const auto ofPointer = [](const Datum::Pointer& target) -> std::string {
    if (const auto* bytes = std::get_if<SharedBytes>(&target->value))
      return stringLiteral(bytes->text().substr(0, bytes->size() - 1));
    const Datum::Fields& items = std::get<Datum::Fields>(target->value);
    if (items.empty()) return "0";
    return fmt::format("(const {}[]){}", target->itemType,
                       inLines(items.size(), 1, [&](size_t i) { return initializerOf(items[i]); }));
  };
  return std::visit(Overloaded{[](Scalar number) { return literalOf(number); }, ofBytes, ofFields, ofPointer},
                    datum.value);
}

}  // namespace

std::string File::addArray(const Tensor& contents) {
  const auto isFinite = [](double x) { return std::isfinite(x); };
  DType dtype = storedType(contents.dtype());
  if (isFloat(dtype) && !std::ranges::all_of(contents.reals(), isFinite)) dtype = unsignedIntegerOfSize(sizeOf(dtype));
  const std::string values = inLines(contents.elements(), 12, [&](size_t i) {
    return literalOf(Scalar::ofBits(dtype, contents.at(static_cast<int64_t>(i)).bits()));
  });
  const std::string member = fmt::format("{} values[{}]", cTypeOf(dtype), contents.elements());
  return arrays.try_emplace({member, values}, fmt::format("ingot_array{}", arrays.size())).first->second;
}

std::string File::text(const Target& target, const CodegenOptions& options) const {
  std::string data;
  for (const auto& [definition, name] : arrays) {
    if (!mentions(functions, name)) continue;
    // Byte arrays may hold a FlexBuffer, whose readers expect its numbers to be aligned.
    data += fmt::format("\nstatic const union {{ {}; uint64_t aligned; }} {} = {{{}}};\n", definition.first, name,
                        definition.second);
  }
  for (const DataSymbol& symbol : options.data)
    data += fmt::format("\n{} = {};\n", symbol.declaration, initializerOf(symbol.value));

  const std::string definitions = helpers.definitionsFor(functions);
  const auto uses = [&](std::string_view type) { return mentions(functions, type) || mentions(definitions, type); };
  std::string text = fmt::format("/* The code of the bundle {} for {}, written by Ingot. Do not edit. */\n",
                                 options.name, forComment(target.spec.name));
  text += fmt::format("#include <stdint.h>\n{}", usesStdio ? "#include <stdio.h>\n" : "");
  if (!options.header.empty()) text += fmt::format("\n#include \"{}\"\n", options.header);
  text += fmt::format(fmt::runtime(byteOrderRule), target.bigEndian ? "BIG" : "LITTLE",
                      target.bigEndian ? "big" : "little");
  if (uses("float") || uses("double")) text += floatRules;
  if (uses("double")) text += requirement("64_bit_doubles", "sizeof(double) == 8");
  if (dependsOnWidths) {
    text += requirement("the_targets_widths", fmt::format("sizeof(void *) == {} && sizeof(int) == {}",
                                                          sizeOf(target.indexType), sizeOf(target.intType)));
  }
  text += fmt::format("{}{}", layerMacro, definitions);
  for (const auto& [name, prototype] : prototypes) text += prototype + ";\n";
  return text + data + functions;
}

}  // namespace ingot::c
