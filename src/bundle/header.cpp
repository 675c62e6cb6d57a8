#include <fmt/format.h>

#include "bundle/bundle.h"
#include "bundle/c_text.h"
#include "bundle/custom_operators.h"
#include "bundle/header_layout.h"
#include "bundle/labels.h"
#include "bundle/names.h"
#include "kernels/hooks.h"
#include "schedule/calls.h"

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

// Other compilers' headers share this guard. If it is set without the static API's macros, one of theirs for the
// dynamic API came first, and has given the structs.
constexpr std::string_view staticDefinitions = R"(
#ifndef _GLOW_BUNDLE_COMMON_DEFS
#define _GLOW_BUNDLE_COMMON_DEFS
#define GLOW_SUCCESS 0
#elif !defined(GLOW_MEM_ALIGN)
#define INGOT_HAS_BUNDLE_CONFIG
#endif
#ifndef GLOW_MEM_ALIGN
#if defined(__IAR_SYSTEMS_ICC__)
#define INGOT_PRAGMA(words) _Pragma(#words)
#define GLOW_MEM_ALIGN(size) INGOT_PRAGMA(data_alignment = size)
#elif defined(_MSC_VER)
#define GLOW_MEM_ALIGN(size) __declspec(align(size))
#else
#define GLOW_MEM_ALIGN(size) __attribute__((aligned(size)))
#endif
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

constexpr std::string_view parallelComment =
    R"(The same inference, with the same results, but large layers are divided into at most {}THREADS tasks.
 * parallel_for must call task(context, i) once for each i in [0, count), in any order and on any threads, and return
 * when all have. It gets pool as its first argument. ingot_pool.h has one ready.)";

constexpr std::string_view weightsCheckComment =
    "Reads the whole constant region. Gives 0 if it holds this object's weights, and otherwise 1.";
constexpr std::string_view updateCheckComment =
    R"(Reads the whole constant region. Gives 0 if it holds weights that suit this object, from any training; 1 if they are
 * damaged; and 2 if they are for another layout, or no weights at all.)";

// A template loses to the entry itself wherever both fit equally.
constexpr std::string_view unqualifiedEntry = R"(
#if defined(__cplusplus) && __cplusplus >= 201103L
/* The same, for a program that chooses among entries by a pointer whose parameters are not const. */
extern "C++" {{
template <int = 0>
int {0}(uint8_t *constantWeight, uint8_t *mutableWeight, uint8_t *activations) {{
  return {0}(static_cast<const uint8_t *>(constantWeight), mutableWeight, activations);
}}
}}
#endif
)";

std::string declare(std::string_view comment, const std::string& declaration) {
  return fmt::format("\n/* {} */\n{};\n", comment, declaration);
}

std::string commentOn(const Bundle& bundle, Export::Job job) {
  switch (job) {
    case Export::Job::ParallelInference: return fmt::format(parallelComment, macroPrefix(bundle.name));
    case Export::Job::Reset: return "Gives the state its initial value. Call it before the first inference.";
    default: return "Runs one inference. Gives 0, or another value if it had to stop.";
  }
}

std::string declareExport(const Bundle& bundle, const Export& exported) {
  constexpr std::string_view qualifier = "const ";
  std::string parameters;
  for (const Parameter& parameter : exported.signature()) {
    if (!parameters.empty()) parameters += parameter.kind == Parameter::Kind::ParallelFor ? ",\n    " : ", ";
    const bool unqualified = !bundle.conventions.marksConstants && parameter.declaration.starts_with(qualifier);
    parameters += parameter.declaration.substr(unqualified ? qualifier.size() : 0);
  }
  return declare(commentOn(bundle, exported.job), fmt::format("int {}({})", exported.symbol, parameters));
}

std::string declareHooks(const BundleEntry& entry) {
  const std::set<Hook> hooks = hooksOf(entry.program);
  if (hooks.empty()) return "";
  std::string text = fmt::format(
      "\n/* The application defines what follows, for {} to call. Each gives 0 to go on. Any other value ends the\n"
      " * inference as its status, and leaves the outputs{} unfinished. */\n",
      entry.name, entry.program.states.empty() ? "" : " and the state");
  for (const Hook hook : hooks) {
    const HookFacts& facts = factsOf(hook);
    text += declare(facts.comment, fmt::format("int {}({})", hookSymbol(entry.name, hook), facts.parameters));
  }
  return text;
}

std::string declarationsOf(const Bundle& bundle, const ObjectCode& code) {
  std::string text;
  if (const int threads = bundle.options.threads; threads > 0) {
    text += fmt::format("\n#define {}THREADS {}\n", macroPrefix(bundle.name), threads);
  }
  // Not const, since programs keep its address in a plain pointer.
  if (bundle.isDynamic()) text += declare("Read-only.", "extern BundleConfig " + bundle.configSymbol());
  if (bundle.options.bundle.weights.embed) {
    text += declare("The constant region.", fmt::format("extern const uint8_t {}[]", bundle.weightsSymbol()));
  }
  for (const EntryPoint& entry : bundle.entryPoints()) {
    for (const Export& exported : exportsOf(entry)) text += declareExport(bundle, exported);
  }
  if (bundle.isDynamic() && bundle.entries.size() > 1 && bundle.conventions.marksConstants) {
    for (const BundleEntry& entry : bundle.entries) text += fmt::format(unqualifiedEntry, entry.name);
  }
  if (code.weightsId) {
    text += declare(bundle.layoutId ? updateCheckComment : weightsCheckComment,
                    fmt::format("int {}(const uint8_t *constantWeight)", bundle.weightsCheckSymbol()));
  }
  for (const BundleEntry& entry : bundle.entries) text += declareHooks(entry);
  text += declareCustomFunctions(bundle, code);
  text += bundle.debugging.declarations;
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
      arg("includes", needsCustomHeader(bundle, code) ? "\n#include \"ingot_custom.h\"\n" : ""),
      arg("common", fmt::format("{}{}", staticDefinitions, bundle.isDynamic() ? dynamicDefinitions : "")),
      arg("layout",
          bundle.conventions.describeLayout ? bundle.conventions.describeLayout(bundle) : describeLayout(bundle, code)),
      arg("declarations", describeLabels(bundle) + declarationsOf(bundle, code)),
      arg("appended", options.headerText.empty() ? "" : "\n" + options.headerText + "\n"));
}

}  // namespace ingot
