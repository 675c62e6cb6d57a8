#include "bundle/symbol_table.h"

#include <algorithm>
#include <map>

#include "support/identifier.h"

namespace ingot {
namespace {

std::vector<std::string> reservedNames(const Bundle& bundle) {
  std::vector<std::string> macros = {"MEM_ALIGN"};
  for (const AddressSpace& space : bundle.regions().shared()) macros.push_back(space.sizeMacro);
  if (!bundle.conventions.describeLayout) macros.insert(macros.end(), {"STACK_SIZE", "INPUTS_SURVIVE"});
  if (bundle.options.threads > 0) macros.emplace_back("THREADS");
  if (bundle.options.model.updatable) macros.emplace_back("LAYOUT_ID");
  // A bundle named in upper case has symbols that look like its macros.
  std::vector<std::string> names = bundle.symbols();
  names.push_back(resetSymbol(bundle.name));
  for (const std::string& macro : macros) names.push_back(macroPrefix(bundle.name) + macro);
  return names;
}

Datum wide(int64_t number) { return {Scalar::ofInteger(DType::U64, number)}; }

}  // namespace

std::vector<TensorSymbol> tensorSymbolsOf(const Bundle& bundle) {
  std::vector<TensorSymbol> symbols;
  std::vector<std::string> names;
  for (const BundleEntry& entry : bundle.entries) {
    const std::pair<Role, const std::vector<Placeholder>&> groups[] = {{Role::Input, entry.program.inputs},
                                                                       {Role::Output, entry.program.outputs},
                                                                       {Role::State, entry.program.states}};
    for (const auto& [role, tensors] : groups) {
      for (const Placeholder& tensor : tensors) {
        symbols.push_back({entry, tensor, role});
        names.push_back(bundle.entries.size() > 1 ? entry.name + "_" + tensor.name : tensor.name);
      }
    }
  }
  const std::string prefix = macroPrefix(bundle.name);
  std::vector<std::string_view> suffixes(tensorSuffixes.begin(), tensorSuffixes.end());
  if (std::ranges::any_of(symbols, [](const TensorSymbol& symbol) { return symbol.tensor.rows.has_value(); })) {
    suffixes.insert(suffixes.end(), rowSuffixes.begin(), rowSuffixes.end());
  }
  if (bundle.regions().hasBanks()) suffixes.emplace_back("_BANK");
  const std::vector<TensorMacros> macros = chooseMacros(prefix, names, reservedNames(bundle), suffixes);
  for (size_t i = 0; i < symbols.size(); ++i) {
    symbols[i].macros = macros[i];
    symbols[i].name = macros[i].offset.substr(prefix.size());
  }
  return symbols;
}

std::string freeMacro(const std::string& wanted, const std::vector<TensorSymbol>& symbols) {
  return firstFree(wanted, [&](const std::string& name) {
    return std::ranges::none_of(symbols, [&](const TensorSymbol& symbol) { return symbol.macros.offset == name; });
  });
}

Datum configOf(const Bundle& bundle) {
  const Datum placeholderKind{Scalar::ofInteger(DType::I8, 1)};
  Datum::Fields table;
  const auto list = [&](const std::string& name, const Placeholder& tensor) {
    if (tensor.rows) return;
    table.push_back(
        {Datum::Fields{Datum::text(name), wide(tensor.offset), wide(tensor.type.elements()), placeholderKind}});
  };
  const std::vector<TensorSymbol> symbols = tensorSymbolsOf(bundle);
  std::map<std::string, int> claims;
  for (const TensorSymbol& symbol : symbols) {
    list(symbol.name, symbol.tensor);
    ++claims[symbol.name];
    ++claims[legalIdentifier(symbol.tensor.name)];
  }
  // Among several entries, a tensor is also found without its entry's name if no other has its own.
  for (const TensorSymbol& symbol : symbols) {
    const std::string own = legalIdentifier(symbol.tensor.name);
    if (bundle.entries.size() > 1 && claims[own] == 1) list(own, symbol.tensor);
  }
  Datum::Fields config;
  for (const AddressSpace& space : bundle.regions().spaces) config.push_back(wide(space.bytes));
  config.insert(config.end(), {wide(bundle.regions().alignment), wide(std::ssize(table)),
                               Datum::pointerTo({table, "SymbolTableEntry"})});
  return {config};
}

}  // namespace ingot
