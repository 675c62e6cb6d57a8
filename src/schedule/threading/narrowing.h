#pragma once

#include <optional>

#include "schedule/program_builder.h"

namespace ingot {

/// A call, with a kernel of its own, for a range of the layer's result along one axis: the channels of an ungrouped
/// `Conv` or a `MatMul`, or an axis that a `Softmax` or `Normalize` does not sum over. Gives nothing if that kernel
/// cannot work on the tensors where they lie.
std::optional<Call> narrowCall(ProgramBuilder& builder, const Call& call, int axis, Range range);

}  // namespace ingot
