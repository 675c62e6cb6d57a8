// Comparisons, Boolean logic and selection.

#include <algorithm>
#include <cmath>

#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

using Relation = std::function<Expr(const Expr&, const Expr&)>;

/// Quantised operands are compared as real numbers with 8 fraction bits, as the reference does.
Value compare(const Operation& op, const Relation& relation) {
  const auto real = [&](const Expr& x, int input) {
    const Encoding& encoding = op.encoding(input);
    return encoding.quantized() ? rescale(encoding.centered(x) * 256, toFixedPoint(encoding.scale())) : x;
  };
  return op.builder.map([&](const Expr& a, const Expr& b) { return relation(real(a, 0), real(b, 1)); }, op.input(0),
                        op.input(1));
}

/// The order of int16 operands is exact.
Value compareOrder(const Operation& op, const Relation& relation) {
  if (op.encoding(0).dtype != DType::I16 || !op.encoding(0).quantized()) return compare(op, relation);
  const auto [smaller, larger] = std::minmax({op.encoding(0).scale(), op.encoding(1).scale()});
  const auto real = [&](const Expr& x, int input) {
    const Encoding& encoding = op.encoding(input);
    if (smaller == larger) return encoding.centered(x);
    const int64_t step = std::llround(std::ldexp(encoding.scale(), 44 - std::ilogb(larger)));
    return cast(DType::I64, encoding.centered(x)) * std::max<int64_t>(step, 1);
  };
  return op.builder.map([&](const Expr& a, const Expr& b) { return relation(real(a, 0), real(b, 1)); }, op.input(0),
                        op.input(1));
}

Results isEqual(Operation& op) { return compare(op, equal); }
Results isNotEqual(Operation& op) {
  return compare(op, [](const Expr& a, const Expr& b) { return ~equal(a, b); });
}
Results isLess(Operation& op) {
  return compareOrder(op, [](const Expr& a, const Expr& b) { return a < b; });
}
Results isLessOrEqual(Operation& op) {
  return compareOrder(op, [](const Expr& a, const Expr& b) { return a <= b; });
}
Results isGreater(Operation& op) {
  return compareOrder(op, [](const Expr& a, const Expr& b) { return a > b; });
}
Results isGreaterOrEqual(Operation& op) {
  return compareOrder(op, [](const Expr& a, const Expr& b) { return a >= b; });
}

Results logicalAnd(Operation& op) { return op.builder.map(std::bit_and<Expr>(), op.input(0), op.input(1)); }
Results logicalOr(Operation& op) { return op.builder.map(std::bit_or<Expr>(), op.input(0), op.input(1)); }
Results logicalNot(Operation& op) { return op.builder.map(std::bit_not<Expr>(), op.input(0)); }

Value choose(const Operation& op, Value condition) {
  return op.builder.map([](const Expr& holds, const Expr& a, const Expr& b) { return select(holds, a, b); }, condition,
                        op.input(1), op.input(2));
}

Results selectBroadcasting(Operation& op) { return choose(op, op.input(0)); }

/// A vector of conditions chooses along the first axis.
Results selectRows(Operation& op) {
  Shape shape = op.input(0).shape();
  if (shape.size() == 1 && op.input(1).rank() > 1) shape.resize(op.input(1).rank(), 1);
  return choose(op, op.builder.reshape(op.input(0), shape));
}

}  // namespace

OperatorFamily logicOperators() {
  return {"Comparison and logic",
          {{"EQUAL", isEqual},
           {"GREATER", isGreater},
           {"GREATER_EQUAL", isGreaterOrEqual},
           {"LESS", isLess},
           {"LESS_EQUAL", isLessOrEqual},
           {"LOGICAL_AND", logicalAnd},
           {"LOGICAL_NOT", logicalNot},
           {"LOGICAL_OR", logicalOr},
           {"NOT_EQUAL", isNotEqual},
           {"SELECT", selectRows},
           {"SELECT_V2", selectBroadcasting}}};
}

}  // namespace ingot::tflite
