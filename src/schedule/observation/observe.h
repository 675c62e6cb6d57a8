#pragma once

#include <functional>

#include "schedule/program_builder.h"

namespace ingot {

/// `id` is the layer's position in `Program::layers`.
using LayerFilter = std::function<bool(int id, const Layer& layer)>;

/// Lets the application see these layers of the inference. An operand that is strided, and an output that shares a
/// buffer with an input, goes through a dense copy. The copies are parts of the layer, so no layer's id changes.
void observeLayers(ProgramBuilder& builder, const LayerFilter& isObserved);

}  // namespace ingot
