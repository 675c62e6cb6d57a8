#include "bundle/labels.h"

#include <algorithm>

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/symbol_table.h"

namespace ingot {

std::string describeLabels(const Bundle& bundle) {
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  // A tensor of that name keeps its macro.
  const auto isFree = [&](const std::string& name) {
    return std::ranges::none_of(symbols, [&](const TensorSymbol& symbol) { return symbol.macros.offset == name; });
  };
  std::string text;
  for (const TensorSymbol& symbol : symbols) {
    const auto labels = symbol.entry.labels.find(symbol.tensor.name);
    if (labels == symbol.entry.labels.end()) continue;
    text +=
        fmt::format("\n/* The labels of \"{}\", {}. */\n#define {} {}\n#define {} {{", forComment(symbol.tensor.name),
                    symbol.tensor.type.dtype == DType::I64 ? "whose elements are their indices" : "along its last axis",
                    firstFree(symbol.macros.stem + "_LABEL_COUNT", isFree), labels->second.size(),
                    firstFree(symbol.macros.stem + "_LABELS", isFree));
    for (const std::string& label : labels->second) text += fmt::format(" \\\n  {},", stringLiteral(label));
    text += " \\\n}\n";
  }
  return text;
}

}  // namespace ingot
