// Float16 is a storage type: formulas and sums over it are computed in float32, and rounded once.
#pragma once

#include "graph/builder.h"

namespace ingot::onnx {

constexpr DType workingType(DType dtype) { return dtype == DType::F16 ? DType::F32 : dtype; }

/// For what is computed in floats, whatever the input holds.
constexpr DType floatTypeFor(DType dtype) { return dtype == DType::F64 ? DType::F64 : DType::F32; }

inline Value widen(GraphBuilder& builder, Value x) { return builder.cast(x, workingType(x.dtype())); }

/// Like `GraphBuilder::map`, for a result of the first operand's type.
template <typename Body, std::same_as<Value>... Others>
Value mapWide(GraphBuilder& builder, const Body& body, Value first, Others... others) {
  return builder.map(
      [&](const auto&... arguments) {
        return cast(first.dtype(), body(cast(workingType(arguments.dtype()), arguments)...));
      },
      first, others...);
}

}  // namespace ingot::onnx
