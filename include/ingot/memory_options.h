// Where a bundle's working memory, inputs and outputs lie.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot {

struct MemoryBank {
  std::string name;  ///< Letters, digits and underscores.
  int64_t bytes = 0;
};

struct MemoryOptions {
  /// Fastest first. They take the place of the mutable region and the activations.
  std::vector<MemoryBank> banks;
  /// The entry takes a pointer to each input and output, which then lie in no region.
  bool portPointers = false;
  /// The inputs and outputs of one entry may lie on those of another.
  bool sharePorts = false;
  /// Weights are read from a copy in RAM, of which at most this many bytes are there at a time. The application copies.
  std::optional<int64_t> stagingBytes;
};

}  // namespace ingot
