#include "bundle/glow_types.h"

#include <fmt/format.h>

namespace ingot {
namespace {

/// Glow has no name for some of the plain integers. Those follow the pattern of the others.
std::string glowElementName(DType dtype, bool quantized) {
  if (dtype == DType::F32) return "float";
  if (!isInteger(dtype)) return std::string(nameOf(dtype));
  return fmt::format("{}{}{}", isUnsignedInteger(dtype) ? "u" : "", quantized ? "i" : "index", 8 * sizeOf(dtype));
}

}  // namespace

std::string glowTypeText(const TensorType& type, const std::optional<Quantization>& quantization) {
  std::string text = glowElementName(type.dtype, quantization.has_value());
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

}  // namespace ingot
