#include "kernels/scalar/lookup.h"

#include "kernels/scalar/integer_ops.h"
#include "kernels/scalar/matching.h"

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

/// As a value and a literal that is added to it.
std::pair<Expr, int64_t> splitOffset(const Expr& x) {
  if (const auto addend = rightLiteral(x, ScalarOp::Add)) return {x.operands()[0], *addend};
  if (const auto subtrahend = rightLiteral(x, ScalarOp::Sub)) return {x.operands()[0], -*subtrahend};
  return {x, 0};
}

}  // namespace

bool shufflesBytes(const Target& target, const TensorType& table) {
  // On x86 that takes 16 shuffles and as many blends, which are no faster than the loads.
  return target.architecture == Architecture::AArch64 && target.lanes(DType::U8) > 1 && isInteger(table.dtype) &&
         sizeOf(table.dtype) == 1 && table.elements() == 256;
}

Val emitLookup(Val table, int64_t size, Val index, DType result, bool isInRange) {
  const Vals operands{table, isInRange ? index : integerClamp(index, 0, size - 1), indexConstant(*table.builder, size)};
  return intrinsic(Intrinsic::Lookup, operands, result);
}

Expr withUnsignedIndices(const Expr& root, std::span<const std::optional<Interval>> arguments) {
  return transform(root, [&](const Expr& part) {
    if (part.op() != ScalarOp::Lookup || part.table().elements() != 256) return part;
    const Tensor& table = part.table();
    const auto [widened, offset] = splitOffset(part.operands()[0]);
    if (offset != 128 || widened.op() != ScalarOp::Cast || widened.operands()[0].dtype() != DType::I8) return part;
    const Expr& key = widened.operands()[0];
    if (key.op() == ScalarOp::Argument) {
      const Tensor swapped = Tensor::generate(table.type(), [&](int64_t i) { return table.at(i ^ 128); });
      return lookup(swapped.withSeal(table.seal()), cast(DType::I32, cast(DType::U8, key)));
    }
    const std::optional<Clamp> limits = key.op() == ScalarOp::Cast ? matchClamp(key.operands()[0]) : std::nullopt;
    if (!limits || limits->x.dtype() != DType::I32 || !boundsOf(key.operands()[0], arguments)->within({-128, 127}) ||
        boundsOf(limits->x, arguments)->high > INT32_MAX - offset) {
      return part;
    }
    const auto [x, zero] = splitOffset(limits->x);
    const auto raised = [&](int64_t value) { return Expr(Scalar::ofInteger(DType::I32, value + offset)); };
    return lookup(table, clamp(x + raised(zero), raised(limits->low.integer()), raised(limits->high.integer())));
  });
}

Expr withSlopeTables(const Expr& root, std::span<const std::optional<Interval>> arguments) {
  return transform(root, [&](const Expr& part) {
    if (part.op() != ScalarOp::Sub) return part;
    const Expr* right = widenedLookup(part.operands()[0]);
    const Expr* left = widenedLookup(part.operands()[1]);
    if (!left || !right || left->table() != right->table() || left->table().seal()) return part;
    const Expr& index = left->operands()[0];
    if (!sameStructure(right->operands()[0], index + 1)) return part;
    if (!boundsOf(index, arguments)->within({0, INT32_MAX - 1})) return part;
    return cast(DType::I32, lookup(differencesOf(left->table()), index));
  });
}

}  // namespace ingot
