#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace ingot {

/// As Glow prints a type: "float<1 x 12>", or "i8[S:0.003906250 O:-128][0.000,0.996]<1 x 12>".
std::string glowTypeText(const TensorType& type, const std::optional<Quantization>& quantization);

}  // namespace ingot
