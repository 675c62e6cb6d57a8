#pragma once

#include "import/onnx/model.h"
#include "support/bytes.h"

namespace ingot::onnx {

/// `contents` must outlive the result.
ModelProto readModel(const SharedBytes& contents);

}  // namespace ingot::onnx
