#include <fmt/format.h>

#include "bundle/bundle.h"
#include "bundle/c_text.h"
#include "bundle/custom_operators.h"
#include "bundle/debug/callbacks.h"
#include "bundle/header_layout.h"
#include "bundle/names.h"

namespace ingot {
namespace {

constexpr std::string_view frame = R"(/* The bundle {name} for {target}, written by Ingot. Do not edit. */
#ifndef _GLOW_BUNDLE_{prefix}H
#define _GLOW_BUNDLE_{prefix}H

#include <stdint.h>
{includes}{common}{layout}
#ifdef __cplusplus
extern "C" {{
#endif
{declarations}
#ifdef __cplusplus
}}
#endif
{appended}
#endif
)";

// Glow's two APIs put different things under one guard. If that is set without the static API's macros, a dynamic
// header of Glow's came first, and has given the structs.
constexpr std::string_view staticDefinitions = R"(
#ifndef _GLOW_BUNDLE_COMMON_DEFS
#define _GLOW_BUNDLE_COMMON_DEFS
#define GLOW_SUCCESS 0
#elif !defined(GLOW_MEM_ALIGN)
#define INGOT_HAS_BUNDLE_CONFIG
#endif
#ifndef GLOW_MEM_ALIGN
#define GLOW_MEM_ALIGN(size) __attribute__((aligned(size)))
#endif
#ifndef GLOW_GET_ADDR
#define GLOW_GET_ADDR(mutableBaseAddr, placeholderOff) ((uint8_t *)(mutableBaseAddr) + (placeholderOff))
#endif
)";

constexpr std::string_view dynamicDefinitions = R"(
#ifndef INGOT_HAS_BUNDLE_CONFIG
#define INGOT_HAS_BUNDLE_CONFIG
typedef struct SymbolTableEntry {
  const char *name;
  uint64_t offset; /* In bytes. */
  uint64_t size;   /* In elements. */
  char kind;       /* 1: in the mutable region. */
} SymbolTableEntry;

typedef struct BundleConfig {
  uint64_t constantWeightVarsMemSize;
  uint64_t mutableWeightVarsMemSize;
  uint64_t activationsMemSize;
  uint64_t alignment;
  uint64_t numSymbols;
  const SymbolTableEntry *symbolTable;
} BundleConfig;
#endif
)";

constexpr std::string_view parallelEntry = R"(
/* The same inference, with the same results, but large layers are divided into at most {prefix}THREADS tasks.
 * parallel_for must call task(context, i) once for each i in [0, count), in any order and on any threads, and return
 * when all have. It gets pool as its first argument. ingot_pool.h has one ready. */
int {symbol}({regions},
    void (*parallel_for)(void *pool, void (*task)(void *context, int index), void *context, int count), void *pool);
)";

std::string declare(std::string_view comment, const std::string& declaration) {
  return fmt::format("\n/* {} */\n{};\n", comment, declaration);
}

std::string declareEntry(const Bundle& bundle, const BundleEntry& entry) {
  const std::string regions = fmt::format("{}uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations",
                                          bundle.options.bundle.glowConventions ? "" : "const ");
  std::string text = declare("Runs one inference. Gives 0, or another value if it had to stop.",
                             fmt::format("int {}({})", entry.name, regions));
  if (entry.program.threads > 0) {
    text += fmt::format(fmt::runtime(parallelEntry), fmt::arg("prefix", macroPrefix(bundle.name)),
                        fmt::arg("symbol", parallelSymbol(entry.name)), fmt::arg("regions", regions));
  }
  if (!entry.program.states.empty()) {
    text += declare("Gives the state its initial value. Call it before the first inference.",
                    fmt::format("int {}({})", resetSymbol(entry.name), regions));
  }
  return text;
}

std::string declarationsOf(const Bundle& bundle, const ObjectCode& code) {
  std::string text;
  if (const int threads = bundle.options.threads; threads > 0) {
    text += fmt::format("\n#define {}THREADS {}\n", macroPrefix(bundle.name), threads);
  }
  // Not const, since programs written for Glow take its address.
  if (bundle.isDynamic()) text += declare("Read-only.", "extern BundleConfig " + bundle.configSymbol());
  if (bundle.options.bundle.weights.embed) {
    text += declare("The constant region.", fmt::format("extern const uint8_t {}[]", bundle.weightsSymbol()));
  }
  for (const BundleEntry& entry : bundle.entries) text += declareEntry(bundle, entry);
  if (code.weightsId) {
    text += declare("Reads the whole constant region. Gives 0 if it holds this object's weights, and otherwise 1.",
                    fmt::format("int {}(const uint8_t *constantWeight)", bundle.weightsCheckSymbol()));
  }
  text += declareCustomFunctions(code);
  text += declareCallbacks(bundle.debugging.plan);
  if (!code.libmFunctions.empty()) {
    text += fmt::format("\n/* Link the C maths library (-lm), for: {}. */\n", fmt::join(code.libmFunctions, ", "));
  }
  return text;
}

}  // namespace

std::string headerOf(const Bundle& bundle, const ObjectCode& code) {
  using fmt::arg;
  const BundleOptions& options = bundle.options.bundle;
  return fmt::format(
      fmt::runtime(frame), arg("name", bundle.name), arg("prefix", macroPrefix(bundle.name)),
      arg("target", forComment(bundle.target.spec.name)),
      arg("includes", needsCustomHeader(code) ? "\n#include \"ingot_custom.h\"\n" : ""),
      arg("common", fmt::format("{}{}", staticDefinitions, bundle.isDynamic() ? dynamicDefinitions : "")),
      arg("layout", options.glowConventions ? describeLayoutAsGlow(bundle) : describeLayout(bundle, code)),
      arg("declarations", declarationsOf(bundle, code)),
      arg("appended", options.headerText.empty() ? "" : "\n" + options.headerText + "\n"));
}

}  // namespace ingot
