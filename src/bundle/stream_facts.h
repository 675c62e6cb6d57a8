// What the header and the manifest say of a streamed model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "schedule/program.h"

namespace ingot {

struct StreamFact {
  /// In the manifest; a macro has it in capitals.
  std::string key;
  int64_t value = 0;
  std::string meaning;
};

std::vector<StreamFact> streamFactsOf(const Placeholder& port, bool isOutput);

/// Of any output; nothing if the program takes no stream.
std::optional<int64_t> largestDelayOf(const Program& program);

}  // namespace ingot
