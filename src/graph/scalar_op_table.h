#pragma once

#include <string_view>

#include "graph/expr.h"

namespace ingot {

/// The element types that an operation takes.
enum class Domain : uint8_t { Any, Numbers, Bits, Integers, Int32, Floats };

struct ScalarOpFacts {
  std::string_view name;
  int operands;
  Domain domain;
};

const ScalarOpFacts& factsOf(ScalarOp op);
bool contains(Domain domain, DType dtype);

constexpr bool isComparison(ScalarOp op) { return op >= ScalarOp::Equal && op <= ScalarOp::LessOrEqual; }

}  // namespace ingot
