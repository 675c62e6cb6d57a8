#include "bundle/labels.h"

#include <fmt/format.h>

#include "bundle/c_text.h"
#include "bundle/symbol_table.h"

namespace ingot {

std::string describeLabels(const Bundle& bundle) {
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  std::string text;
  for (const TensorSymbol& symbol : symbols) {
    const auto labels = symbol.entry.labels.find(symbol.tensor.name);
    if (labels == symbol.entry.labels.end()) continue;
    text +=
        fmt::format("\n/* The labels of \"{}\", {}. */\n#define {} {}\n#define {} {{", forComment(symbol.tensor.name),
                    symbol.tensor.type.dtype == DType::I64 ? "whose elements are their indices" : "along its last axis",
                    freeMacro(symbol.macros.stem + "_LABEL_COUNT", symbols), labels->second.size(),
                    freeMacro(symbol.macros.stem + "_LABELS", symbols));
    for (const std::string& label : labels->second) text += fmt::format(" \\\n  {},", stringLiteral(label));
    text += " \\\n}\n";
  }
  return text;
}

}  // namespace ingot
