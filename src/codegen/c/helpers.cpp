#include "codegen/c/helpers.h"

#include <cctype>

#include <fmt/format.h>

namespace ingot::c {
namespace {

constexpr std::string_view copyMacros = R"(
/* Memory is reached through memcpy, so that its type does not matter. Compilers make one instruction of that. */
#if defined(__GNUC__) && !defined(INGOT_PLAIN_C)
#define INGOT_COPY __builtin_memcpy
#define INGOT_ALIGNED(address, bytes) __builtin_assume_aligned((void *)(address), bytes)
#else
#include <string.h>
#define INGOT_COPY memcpy
#define INGOT_ALIGNED(address, bytes) ((void *)(address))
#endif
)";

constexpr std::string_view armMacros = R"(
#if defined(__ARM_FEATURE_SIMD32) && defined(__ARM_FEATURE_SAT) && !defined(INGOT_PLAIN_C)
#include <arm_acle.h>
#define INGOT_ARM_DSP 1
#else
#define INGOT_ARM_DSP 0
#endif
)";

std::string eitherWay(const std::string& condition, const std::string& with, const std::string& without) {
  return fmt::format("#if {}\n  {}\n#else\n  {}\n#endif", condition, with, without);
}

/// Such as "i32".
std::string suffixOf(DType dtype) { return fmt::format("{}{}", nameOf(storedType(dtype))[0], 8 * sizeOf(dtype)); }

std::string pointerTo(DType dtype, bool isAligned) {
  return isAligned && sizeOf(dtype) > 1 ? fmt::format("INGOT_ALIGNED(at, {})", sizeOf(dtype)) : "(void *)at";
}

}  // namespace

DType storedType(DType dtype) { return dtype == DType::Bool ? DType::U8 : dtype == DType::F16 ? DType::U16 : dtype; }

bool mentions(std::string_view code, std::string_view name) {
  const auto isInWord = [&](size_t at) {
    return at < code.size() && (std::isalnum(static_cast<unsigned char>(code[at])) != 0 || code[at] == '_');
  };
  const auto isInComment = [&](size_t at) {
    const size_t start = code.rfind("/*", at);
    return start != std::string_view::npos && code.find("*/", start) > at;
  };
  for (size_t at = code.find(name); at != std::string_view::npos; at = code.find(name, at + 1)) {
    if (!isInWord(at - 1) && !isInWord(at + name.size()) && !isInComment(at)) return true;
  }
  return false;
}

std::string Helpers::define(const std::string& result, std::string name, const std::string& parameters,
                            const std::string& body) {
  const bool isShort = body.find('\n') == std::string::npos;
  definitions_.emplace(name, fmt::format("static inline {} {}({}) {{{}{}{}}}\n", result, name, parameters,
                                         isShort ? " " : "\n", body, isShort ? " " : "\n"));
  return name;
}

std::string Helpers::load(DType dtype, bool isAligned) {
  return define(
      cTypeOf(dtype), fmt::format("load_{}{}", isAligned ? "" : "unaligned_", suffixOf(dtype)), "uintptr_t at",
      fmt::format("{} x; INGOT_COPY(&x, {}, sizeof x); return x;", cTypeOf(dtype), pointerTo(dtype, isAligned)));
}

std::string Helpers::store(DType dtype, bool isAligned) {
  return define("void", fmt::format("store_{}{}", isAligned ? "" : "unaligned_", suffixOf(dtype)),
                fmt::format("uintptr_t at, {} x", cTypeOf(dtype)),
                fmt::format("INGOT_COPY({}, &x, sizeof x);", pointerTo(dtype, isAligned)));
}

std::string Helpers::bitcast(DType from, DType to) {
  return define(cTypeOf(to), fmt::format("{}_as_{}", suffixOf(from), suffixOf(to)), cTypeOf(from) + " x",
                fmt::format("{} y; INGOT_COPY(&y, &x, sizeof y); return y;", cTypeOf(to)));
}

std::string Helpers::saturatingCast(DType from, DType to) {
  const int bits = 8 * sizeOf(to);
  const char* unit = from == DType::F32 ? "f" : "";
  const bool isSigned = isSignedInteger(to);
  const std::string limit = fmt::format("0x1p{}{}", bits - isSigned, unit);
  const std::string macro = fmt::format("{}INT{}", isSigned ? "" : "U", bits);
  const std::string below = isSigned ? fmt::format("x < 0 ? {}_MIN : 0", macro) : "0";
  return define(cTypeOf(to), fmt::format("{}_to_{}", suffixOf(from), suffixOf(to)), cTypeOf(from) + " x",
                fmt::format("return x >= {0} ? {1}_MAX : x > {2} ? ({3})x : {4};", limit, macro,
                            isSigned ? "-" + limit : "0", cTypeOf(to), below));
}

std::string Helpers::extreme(DType dtype, bool largest) {
  return define(cTypeOf(dtype), fmt::format("{}_{}", largest ? "max" : "min", suffixOf(dtype)),
                fmt::format("{0} a, {0} b", cTypeOf(dtype)),
                fmt::format("return a {} b ? a : b;", largest ? '>' : '<'));
}

std::string Helpers::multiplyAdd(DType dtype) {
  const bool isSingle = dtype == DType::F32;
  return define(cTypeOf(dtype), "multiply_add_" + suffixOf(dtype), fmt::format("{0} a, {0} b, {0} c", cTypeOf(dtype)),
                eitherWay(fmt::format("defined(__FP_FAST_FMA{}) && defined(__OPTIMIZE__) && !defined(INGOT_PLAIN_C)",
                                      isSingle ? "F" : ""),
                          fmt::format("return __builtin_fma{}(a, b, c);", isSingle ? "f" : ""), "return a * b + c;"));
}

std::string Helpers::saturate(DType narrow) {
  const bool isSigned = isSignedInteger(narrow);
  return define("int32_t", "saturate_" + suffixOf(narrow), "int32_t x",
                eitherWay("INGOT_ARM_DSP",
                          fmt::format("return (int32_t)__{}sat(x, {});", isSigned ? 's' : 'u', 8 * sizeOf(narrow)),
                          fmt::format("return x < {0} ? {0} : x > {1} ? {1} : x;", Scalar::lowest(narrow).integer(),
                                      Scalar::highest(narrow).integer())));
}

std::string Helpers::onHalves(const std::string& instruction) {
  struct Operation {
    const char* parameters;
    const char* arguments;
    const char* plain;
  };
  constexpr const char* two = "uint32_t a, uint32_t b";
  constexpr const char* twoSigned = "(int32_t)a, (int32_t)b";
  static const std::map<std::string, Operation> operations{
      {"smlad",
       {"uint32_t a, uint32_t b, uint32_t sum", "(int32_t)a, (int32_t)b, (int32_t)sum",
        "sum + (uint32_t)((int32_t)(int16_t)a * (int16_t)b) + (uint32_t)(((int32_t)a >> 16) * ((int32_t)b >> 16))"}},
      {"sxtb16", {"uint32_t a", "(int32_t)a", "((uint32_t)(int8_t)a & 0xffffu) | (uint32_t)(int8_t)(a >> 16) << 16"}},
      {"uxtb16", {"uint32_t a", "a", "a & 0x00ff00ffu"}},
      {"sadd16", {two, twoSigned, "((a + b) & 0xffffu) | ((a >> 16) + (b >> 16)) << 16"}},
      {"ssub16", {two, twoSigned, "((a - b) & 0xffffu) | ((a >> 16) - (b >> 16)) << 16"}},
  };
  const Operation& operation = operations.at(instruction);
  return define("uint32_t", "halves_" + instruction, operation.parameters,
                eitherWay("INGOT_ARM_DSP", fmt::format("return (uint32_t)__{}({});", instruction, operation.arguments),
                          fmt::format("return {};", operation.plain)));
}

std::string Helpers::definitionsFor(std::string_view code) const {
  std::string text;
  for (const auto& [name, definition] : definitions_) {
    if (mentions(code, name)) text += definition;
  }
  return fmt::format("{}{}\n{}", mentions(text, "INGOT_COPY") ? copyMacros : "",
                     mentions(text, "INGOT_ARM_DSP") ? armMacros : "", text);
}

}  // namespace ingot::c
