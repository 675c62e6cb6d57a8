#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ingot/compile.h"

namespace ingot {

/// The signatures of a TFLite model share its variables, but each model of a chain has a state of its own.
class SharedVariables {
 public:
  /// Refuses a signature that has a variable in common with an earlier one of that file, if either assigns it.
  void add(const std::filesystem::path& file, const ModelInfo& model, const Graph& imported);

 private:
  struct Use {
    std::filesystem::path file;
    std::string variable;
    std::string signature;
    bool assigns = false;
  };

  std::vector<Use> uses_;
};

}  // namespace ingot
