#pragma once

#include <string_view>
#include <vector>

#include "graph/custom_call.h"

namespace ingot::tflite {

/// The entries of a custom operator's options, if those are a FlexBuffer map. One in an inner map is named
/// "OUTER.INNER". Nulls, and lists that are mixed or nested, are left out.
std::vector<CustomAttribute> attributesInOptions(std::string_view options);

}  // namespace ingot::tflite
