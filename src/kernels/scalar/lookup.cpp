#include "kernels/scalar/lookup.h"

#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

/// The lookup, if `x` is one in a table of small integers, widened to int32.
const Expr* widenedLookup(const Expr& x) {
  if (x.op() != ScalarOp::Cast || x.dtype() != DType::I32) return nullptr;
  const Expr& inner = x.operands()[0];
  return inner.op() == ScalarOp::Lookup && isInteger(inner.dtype()) && sizeOf(inner.dtype()) <= 2 ? &inner : nullptr;
}

Tensor differencesOf(const Tensor& table) {
  std::vector<int64_t> values = table.integers();
  for (size_t i = 0; i < values.size(); ++i) values[i] = values[std::min(i + 1, values.size() - 1)] - values[i];
  const Tensor wide = Tensor::ofIntegers({DType::I32, table.shape()}, values);
  return boundsOf(wide)->within({INT16_MIN, INT16_MAX}) ? wide.converted(DType::I16) : wide;
}

}  // namespace

Val emitLookup(Val table, int64_t size, Val index, DType result) {
  const Vals operands{table, integerClamp(index, 0, size - 1), indexConstant(*table.builder, size)};
  return intrinsic(Intrinsic::Lookup, operands, result);
}

Expr withSlopeTables(const Expr& root, std::span<const std::optional<Interval>> arguments) {
  return transform(root, [&](const Expr& part) {
    if (part.op() != ScalarOp::Sub) return part;
    const Expr* right = widenedLookup(part.operands()[0]);
    const Expr* left = widenedLookup(part.operands()[1]);
    if (!left || !right || left->table() != right->table()) return part;
    const Expr& index = left->operands()[0];
    if (!sameStructure(right->operands()[0], index + 1)) return part;
    if (!boundsOf(index, arguments)->within({0, INT32_MAX - 1})) return part;
    return cast(DType::I32, lookup(differencesOf(left->table()), index));
  });
}

}  // namespace ingot
