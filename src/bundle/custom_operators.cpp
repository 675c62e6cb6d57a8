#include "bundle/custom_operators.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/names.h"
#include "graph/custom_call.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr std::string_view glowCustomDeclaration = R"(
/* The application defines this, for every custom operator. opAddr and opSize, which is in bytes, list opInp inputs and
 * then opOut outputs. The options are the model's own bytes. */
void {}(const char *type, const uint8_t *optsAddr, int optsSize, int opInp, int opOut,
    uint8_t **opAddr, int *opSize);
)";

std::string listForComment(const std::vector<std::string>& items) {
  return forComment(fmt::format("{}", fmt::join(items, ", ")));
}

}  // namespace

bool needsCustomHeader(const ObjectCode& code) {
  return std::ranges::any_of(code.customFunctions, [](const std::string& name) { return name != glowCustomFunction; });
}

std::string declareCustomFunctions(const ObjectCode& code) {
  std::string text;
  if (needsCustomHeader(code)) text += "\n/* The application defines these, for custom operators. */\n";
  for (const std::string& name : code.customFunctions) {
    if (name == glowCustomFunction) continue;
    if (legalBundleName(name) != name) usageError("--custom-op: '{}' cannot name a C function of yours", name);
    text += fmt::format("int {}(const ingot_operator *op);\n", name);
  }
  if (std::ranges::count(code.customFunctions, glowCustomFunction) > 0) {
    text += fmt::format(fmt::runtime(glowCustomDeclaration), glowCustomFunction);
  }
  if (!code.bitcodeImports.empty()) {
    text += fmt::format("\n/* The custom operators' bitcode needs: {}. */\n", listForComment(code.bitcodeImports));
  }
  return text;
}

std::string describeStack(const ObjectCode& code) {
  if (!code.stackIsKnown) return "The stack that a call takes is unknown, as another compiler generates the code.";
  const std::string gaps = code.stackGaps.empty() ? "" : ", apart from: " + listForComment(code.stackGaps);
  return fmt::format("No call takes more than {} bytes of stack{}.", code.stackBytes, gaps);
}

}  // namespace ingot
