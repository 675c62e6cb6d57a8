#include "lower/exports.h"

namespace ingot {

std::vector<Export> exportsOf(const EntryPoint& entry) {
  const auto& [name, program] = entry;
  std::vector<Export> exports{{Export::Job::Inference, name, program}};
  if (program.threads > 0) exports.push_back({Export::Job::ParallelInference, parallelSymbol(name), program});
  if (!program.states.empty()) exports.push_back({Export::Job::Reset, resetSymbol(name), program});
  for (Export& exported : exports) exported.entry = name;
  return exports;
}

}  // namespace ingot
