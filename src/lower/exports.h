#pragma once

#include <string>
#include <vector>

#include "schedule/program.h"

namespace ingot {

/// The programs of one object share their regions.
struct EntryPoint {
  std::string name;
  const Program& program;
};

inline std::string resetSymbol(const std::string& name) { return name + "_reset"; }
inline std::string parallelSymbol(const std::string& name) { return name + "_parallel"; }

/// One exported function of an entry point.
struct Export {
  enum class Job : uint8_t { Inference, ParallelInference, Reset };

  Job job;
  std::string symbol;
  const Program& program;
  /// The symbol of the entry point's plain inference.
  std::string entry;

  const Block& steps() const { return job == Job::Reset ? program.reset : program.inference; }
  /// A reset takes no ports.
  Signature signature() const {
    return signatureOf(job == Job::Reset ? program.regions.shared() : program.regions.spaces,
                       job == Job::ParallelInference);
  }
};

/// The inference; the parallel one if the program has threads; and the reset if it has state.
std::vector<Export> exportsOf(const EntryPoint& entry);

}  // namespace ingot
