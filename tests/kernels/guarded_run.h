#pragma once

#include <optional>
#include <span>
#include <vector>

#include "codegen/codegen.h"
#include "graph/random.h"
#include "support/tool.h"

namespace ingot {

/// Runs a program in a process of its own, with each buffer against a page that cannot be touched. Any buffer may lie
/// at the edge of a region, so this finds the stray reads and writes of every plan, and not only of the chosen one.
class GuardedRun {
 public:
  /// `random` decides which end of each buffer is guarded to the byte.
  GuardedRun(Program program, const Target& target, Random& random);

  const ObjectCode& code() const { return code_; }
  /// The first inference after a reset; nothing if its status is not 0. Throws if the code faults or traps.
  std::optional<std::vector<Tensor>> run(std::span<const Tensor> inputs) const;

 private:
  std::vector<std::byte> imageWith(std::span<const Tensor> inputs) const;

  Program program_;
  ObjectCode code_;
  Tool process_;
  TemporaryFolder folder_;
};

}  // namespace ingot
