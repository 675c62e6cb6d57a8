#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bundle/debug/debugging.h"
#include "bundle/names.h"

namespace ingot {

struct Bundle;

/// A file that is not named after its bundle. It begins with `start`, and goes with a header that declares `symbol`.
struct Companion {
  std::string file;
  std::string start;
  std::string symbol;
};

/// Where a bundle may follow another compiler's habits. The defaults are Ingot's own.
struct Conventions {
  using NameRule = std::string (*)(std::string_view);

  NameRule entryName = legalBundleName;
  NameRule bundleName = legalBundleName;
  bool hasManifest = true;
  bool checksWeights = true;
  /// Whether a prototype's pointer to constants is `const`.
  bool marksConstants = true;
  /// If given, it takes the place of all that the header says of the regions, the tensors and the stack.
  std::string (*describeLayout)(const Bundle&) = nullptr;
  /// By name, for the custom operators' functions that take other parameters than those of ingot_custom.h.
  std::map<std::string, std::string> customDeclarations;
  std::vector<Instrument> instruments;
  /// Those that this or an earlier bundle may have.
  std::vector<Companion> companions;
};

}  // namespace ingot
