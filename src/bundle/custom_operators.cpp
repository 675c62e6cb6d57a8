#include "bundle/custom_operators.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/names.h"
#include "support/error.h"
#include "support/escaping.h"

namespace ingot {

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
    text += fmt::format("\n/* The custom operators' bitcode needs: {}. */\n",
                        forComment(fmt::format("{}", fmt::join(code.bitcodeImports, ", "))));
  }
  return text;
}

}  // namespace ingot
