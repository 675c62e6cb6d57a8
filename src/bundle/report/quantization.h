#pragma once

#include <nlohmann/json.hpp>

#include "ingot/quantize.h"

namespace ingot {

/// As page/quantization.js reads them.
nlohmann::ordered_json quantizationFacts(const QuantizationInfo& info);

}  // namespace ingot
