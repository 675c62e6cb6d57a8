#pragma once

#include "import/onnx/model.h"
#include "ingot/outline.h"

namespace ingot::onnx {

/// What the file declares, with nothing imported.
ModelOutline outlineOf(const ModelProto& model);

}  // namespace ingot::onnx
