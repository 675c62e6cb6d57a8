// Types and operands in Glow's words.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "bundle/debug/debugging.h"

namespace ingot::glow {

/// As Glow prints a type: "float<1 x 12>", or "i8[S:0.003906250 O:-128][0.000,0.996]<1 x 12>".
std::string typeText(const TensorType& type, const std::optional<Quantization>& quantization);
std::string typeText(const ShownOperand& operand);

/// Such as Src, Weights, Src1; `word` is for those that are not constant.
std::string roleOf(std::span<const ShownOperand> operands, size_t position, std::string_view word);

}  // namespace ingot::glow
