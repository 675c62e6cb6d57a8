#include "kernels/scalar/lookup.h"

#include <bit>

#include "kernels/lanes.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

/// Helium's gather has as many lanes as offsets fit a register, and widens the elements to the offsets' size.
Val gatherOnHelium(Val table, int64_t size, Val index, DType result) {
  CodeBuilder& code = *table.builder;
  const int bytes = sizeOf(table.dtype());
  const int offsetBytes = size <= 256 && index.lanes() > 8 ? 1 : size <= 65536 && index.lanes() > 4 ? 2 : 4;
  const DType lane = unsignedIntegerOfSize(std::max(offsetBytes, bytes));
  const auto immediate = [&](int value) { return constant(code, Scalar::ofInteger(DType::I32, value)); };
  const Val elements = inPiecesOf(16 / sizeOf(lane), {convert(index, lane)}, [&](const Vals& offsets) {
    const int shift = std::countr_zero(static_cast<unsigned>(bytes));
    return intrinsic("llvm.arm.mve.vldr.gather.offset", offsets[0].type,
                     {table, offsets[0], immediate(8 * bytes), immediate(shift),
                      immediate(isSignedInteger(table.dtype()) && sizeOf(lane) > bytes ? 0 : 1)});
  });
  if (isInteger(table.dtype()) && isInteger(result) && sizeOf(result) == sizeOf(lane))
    return reinterpret(elements, result);
  return emitCast(reinterpret(convert(elements, unsignedIntegerOfSize(bytes)), table.dtype()), result);
}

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
  const Target& target = table.builder->target();
  const Val inside = integerClamp(index, 0, size - 1);
  if (target.has("mve") && index.lanes() > 2 && sizeOf(table.dtype()) <= 4)
    return gatherOnHelium(table, size, inside, result);
  const auto element = [&](const Vals& lane) { return load(table + convert(asUnsigned(lane[0]), target.indexType)); };
  return emitCast(inPiecesOf(1, {inside}, element), result);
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
