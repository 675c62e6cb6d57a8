#include "glow/type_text.h"

#include <algorithm>

#include <fmt/format.h>

namespace ingot::glow {
namespace {

/// Glow has no name for some of the plain integers. Those follow the pattern of the others.
std::string elementName(DType dtype, bool quantized) {
  if (dtype == DType::F32) return "float";
  if (!isInteger(dtype)) return std::string(nameOf(dtype));
  return fmt::format("{}{}{}", isUnsignedInteger(dtype) ? "u" : "", quantized ? "i" : "index", 8 * sizeOf(dtype));
}

}  // namespace

std::string typeText(const TensorType& type, const std::optional<Quantization>& quantization) {
  std::string text = elementName(type.dtype, quantization.has_value());
  if (quantization) {
    const auto scale = static_cast<float>(quantization->scale);
    const auto real = [&](Scalar stored) {
      return scale * static_cast<float>(stored.real() - quantization->zeroPoint);
    };
    text += fmt::format("[S:{:.9f} O:{}][{:.3f},{:.3f}]", scale, quantization->zeroPoint,
                        real(Scalar::lowest(type.dtype)), real(Scalar::highest(type.dtype)));
  }
  // Glow gives a scalar one axis.
  return text + (type.shape.empty() ? "<1>" : fmt::format("<{}>", fmt::join(type.shape, " x ")));
}

std::string typeText(const ShownOperand& operand) {
  return typeText(operand.type, operand.name ? operand.name->quantization : std::nullopt);
}

std::string roleOf(std::span<const ShownOperand> operands, size_t position, std::string_view word) {
  const bool isConstant = operands[position].isConstant;
  const auto earlier = std::ranges::count(operands.first(position), isConstant, &ShownOperand::isConstant);
  return fmt::format("{}{}", isConstant ? "Weights" : word, earlier == 0 ? "" : std::to_string(earlier));
}

}  // namespace ingot::glow
