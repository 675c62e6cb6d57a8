// What the printer and the parser agree on.
#pragma once

#include <array>
#include <string_view>

#include "graph/ops.h"

namespace ingot::text {

struct InfixOperator {
  std::string_view symbol;
  int precedence;
  ScalarOp op;
  bool swapped = false;
};

constexpr auto infixOperators = std::to_array<InfixOperator>({
    {"==", 1, ScalarOp::Equal},
    {"<", 1, ScalarOp::Less},
    {"<=", 1, ScalarOp::LessOrEqual},
    {">", 1, ScalarOp::Less, true},
    {">=", 1, ScalarOp::LessOrEqual, true},
    {"|", 2, ScalarOp::Or},
    {"^", 3, ScalarOp::Xor},
    {"&", 4, ScalarOp::And},
    {"<<", 5, ScalarOp::ShiftLeft},
    {">>", 5, ScalarOp::ShiftRight},
    {"+", 6, ScalarOp::Add},
    {"-", 6, ScalarOp::Sub},
    {"*", 7, ScalarOp::Mul},
    {"/", 7, ScalarOp::Div},
    {"%", 7, ScalarOp::Rem},
});
constexpr int prefixPrecedence = 8;

/// In the order of `Combiner`.
constexpr auto combinerNames = std::to_array<std::string_view>({"add", "mul", "min", "max"});
/// In the order of `op::Fourier::Kind`.
constexpr auto fourierKindNames =
    std::to_array<std::string_view>({"forward", "inverse", "half", "power", "inverse_half"});

/// These and the element types cannot name a value.
constexpr auto keywords = std::to_array<std::string_view>(
    {"input", "output", "state", "next", "as", "from", "quantized", "acc", "true", "false", "nan", "inf"});

struct WindowField {
  std::string_view name;
  int64_t WindowAxis::* member;
};

constexpr auto windowFields = std::to_array<WindowField>({
    {"size", &WindowAxis::size},
    {"stride", &WindowAxis::stride},
    {"dilation", &WindowAxis::dilation},
    {"before", &WindowAxis::before},
    {"after", &WindowAxis::after},
});

constexpr DType defaultProductAccumulator(DType input) { return isFloat(input) ? input : DType::I32; }

constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }
constexpr bool isWordCharacter(char c) {
  return isDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

}  // namespace ingot::text
