// A bundle's inputs, outputs and states, under the names that C knows them by.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/bundle.h"
#include "bundle/names.h"

namespace ingot {

enum class Role : uint8_t { Input, Output, State };

struct TensorSymbol {
  const BundleEntry& entry;
  const Placeholder& tensor;
  Role role;
  /// The offset's macro without the bundle's prefix. With several entries, it begins with its entry's name.
  std::string name;
  TensorMacros macros;

  const AddressSpace& space() const { return entry.program.regions[tensor.region]; }
};

inline constexpr std::array<std::string_view, 7> tensorSuffixes = {"_TYPE",  "_RANK",  "_SHAPE",     "_ELEMENTS",
                                                                   "_BYTES", "_SCALE", "_ZERO_POINT"};
/// What a port by rows has in place of its offset.
inline constexpr std::array<std::string_view, 5> rowSuffixes = {"_INDEX", "_ROW_AXIS", "_ROWS", "_ROW_BYTES",
                                                                "_ROWS_AT_ONCE"};

/// Entry by entry: inputs, outputs, then states. The names are the same for either API.
std::vector<TensorSymbol> tensorSymbolsOf(const Bundle& bundle);

/// The name for a further macro. A tensor of that name keeps its own.
std::string freeMacro(const std::string& wanted, const std::vector<TensorSymbol>& symbols);

/// The dynamic API's `BundleConfig`.
Datum configOf(const Bundle& bundle);

}  // namespace ingot
