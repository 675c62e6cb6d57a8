#pragma once

#include <string_view>
#include <vector>

#include "import/import.h"

namespace ingot {

ImportedModel importTflite(const SharedBytes& contents, const ImportOptions& options);
ModelOutline outlineTflite(const SharedBytes& contents, const std::string& signature, const Cut& cut);

struct TfliteOperatorInfo {
  std::string_view name;
  std::string_view family;
  std::string_view limits;  ///< A sentence for the manual, or empty.
};

/// Family by family.
std::vector<TfliteOperatorInfo> supportedTfliteOperators();

}  // namespace ingot
