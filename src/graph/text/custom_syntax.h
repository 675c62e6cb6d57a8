// The attributes of `custom`. Those after `results` are left out where they say nothing:
//
//   type="Scale", function="scale", results=(int8[4] quantized(0.5, -3)), inputs=(given quantized(0.25, 0), absent),
//   attributes=("by" = float32[] {2}, "modes" = ("a", "b")), options="\01\02", arrays=true
//
// Per-axis quantisation lists a pair for each index, and then the axis: quantized(0.5, 0, 0.25, 0) along 1.
#pragma once

#include <string>
#include <vector>

#include "graph/custom_call.h"
#include "graph/text/parsing.h"

namespace ingot::text {

std::vector<std::string> printCustom(const CustomCall& call);
/// Removes the attributes that it knows.
CustomCall parseCustom(Attributes& attributes, size_t operands);

}  // namespace ingot::text
