#include "bundle/custom_operators.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/names.h"
#include "support/error.h"

namespace ingot {
namespace {

std::string listForComment(const std::vector<std::string>& items) {
  return forComment(fmt::format("{}", fmt::join(items, ", ")));
}

}  // namespace

bool needsCustomHeader(const Bundle& bundle, const ObjectCode& code) {
  const auto isUsual = [&](const std::string& name) { return !bundle.conventions.customDeclarations.contains(name); };
  return std::ranges::any_of(code.customFunctions, isUsual);
}

std::string declareCustomFunctions(const Bundle& bundle, const ObjectCode& code) {
  const auto& unusual = bundle.conventions.customDeclarations;
  std::string text;
  if (needsCustomHeader(bundle, code)) text += "\n/* The application defines these, for custom operators. */\n";
  for (const std::string& name : code.customFunctions) {
    if (unusual.contains(name)) continue;
    if (legalBundleName(name) != name) usageError("--custom-op: '{}' cannot name a C function of yours", name);
    text += fmt::format("int {}(const ingot_operator *op);\n", name);
  }
  for (const auto& [name, declaration] : unusual) {
    if (std::ranges::count(code.customFunctions, name) > 0) text += declaration;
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
