// What a model's file declares, which can be read even if the model cannot be compiled.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ingot/model_source.h"
#include "ingot/options.h"

namespace ingot {

struct DeclaredTensor {
  std::string name;
  std::string dtype;  ///< Such as "int8" or "string"; "?" if the file does not say.
  /// Each extent is a number, a symbol or "?". Absent if even the rank is open.
  std::optional<std::vector<std::string>> shape;
  std::string signatureName;
};

struct ModelOutline {
  std::string format;
  std::vector<DeclaredTensor> inputs;
  std::vector<DeclaredTensor> outputs;
  std::map<std::string, int> operatorCounts;
  std::string signature;
  std::vector<std::string> signatures;
};

/// Throws `Error` only for a file that is no well-formed model. Of the options, it heeds the signature and the cut.
ModelOutline outline(const ModelSource& model, const ModelOptions& options = {});

}  // namespace ingot
