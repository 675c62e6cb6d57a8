// The attributes that an operator has are a list of names, each with the opsets in which it exists:
// "alpha min<11 layout>=14 scales>=7<9".
#pragma once

#include <cstdint>
#include <string_view>

namespace ingot::onnx {

/// Refuses an attribute that is not among the `known` ones in that opset, since to ignore it may change the result.
void checkAttribute(std::string_view name, std::string_view known, int64_t opset);

// Lists that several operators share.
constexpr std::string_view legacyBroadcast = "axis<7 broadcast<7";
constexpr std::string_view reductionAttributes = "axes<18 keepdims noop_with_empty_axes>=18";
constexpr std::string_view convolutionAttributes = "auto_pad dilations group kernel_shape pads strides";

}  // namespace ingot::onnx
