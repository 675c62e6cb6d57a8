#include "kernels/scalar/lookup.h"

#include <bit>

#include "kernels/lanes.h"
#include "kernels/scalar/integer_ops.h"

namespace ingot {
namespace {

/// Helium's gather has as many lanes as offsets fit a register, and widens the elements to the offsets' size.
Val gatherOnHelium(Val table, int64_t size, Val index) {
  CodeBuilder& code = *table.builder;
  const int bytes = sizeOf(table.dtype());
  const int offsetBytes = size <= 256 && index.lanes() > 8 ? 1 : size <= 65536 && index.lanes() > 4 ? 2 : 4;
  const DType lane = unsignedIntegerOfSize(std::max(offsetBytes, bytes));
  const auto immediate = [&](int value) { return constant(code, Scalar::ofInteger(DType::I32, value)); };
  const Val elements = inPiecesOf(16 / sizeOf(lane), {convert(index, lane)}, [&](const Vals& offsets) {
    const int shift = std::countr_zero(static_cast<unsigned>(bytes));
    return intrinsic("llvm.arm.mve.vldr.gather.offset", offsets[0].type,
                     {table, offsets[0], immediate(8 * bytes), immediate(shift), immediate(1)});
  });
  const Val bits = convert(elements, unsignedIntegerOfSize(bytes));
  return table.dtype() == DType::Bool ? notEqual(bits, 0) : reinterpret(bits, table.dtype());
}

}  // namespace

Val emitLookup(Val table, int64_t size, Val index) {
  const Target& target = table.builder->target();
  const Val inside = integerClamp(index, 0, size - 1);
  if (target.has("mve") && index.lanes() > 2 && sizeOf(table.dtype()) <= 4) return gatherOnHelium(table, size, inside);
  return inPiecesOf(1, {inside},
                    [&](const Vals& lane) { return load(table + convert(asUnsigned(lane[0]), target.indexType)); });
}

}  // namespace ingot
