#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "import/import.h"

namespace ingot {

/// `folder` is where external data may lie; empty for nowhere.
ImportedModel importOnnx(const SharedBytes& contents, const std::filesystem::path& folder,
                         const ImportOptions& options);
ModelOutline outlineOnnx(const SharedBytes& contents, const Cut& cut);

struct OnnxOperatorInfo {
  std::string_view name;
  std::string_view domain;  ///< Empty for ONNX's own.
  std::string_view family;
  std::string_view limits;  ///< A sentence for the manual, or empty.
};

/// Family by family.
std::vector<OnnxOperatorInfo> supportedOnnxOperators();

}  // namespace ingot
