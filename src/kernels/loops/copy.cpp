#include "kernels/loops/copy.h"

#include <algorithm>
#include <bit>

#include "kernels/loops/elementwise.h"

namespace ingot {
namespace {

constexpr int wordBytes = 4;

DType bitsType(DType dtype) { return unsignedIntegerOfSize(sizeOf(dtype)); }

/// Moves dense runs of elements to the first pointer: from the second, or else from a repeated value.
class RunMover {
 public:
  RunMover(int64_t count, Val value, Goal goal) : count_(count), value_(value), goal_(goal) {}

  void move(const Vals& pointers) const {
    const Target& target = pointers.front().builder->target();
    const int size = sizeOf(pointers.front().dtype());
    if (target.allowsUnalignedAccess() || size >= wordBytes) return moveWords(pointers, std::min(size, wordBytes));
    if (goal_ == Goal::Size || count_ * size < 3 * wordBytes) return moveElements(pointers);

    const auto address = [&](Val pointer) { return pointer.builder->reinterpret(pointer, {target.indexType}); };
    const Val misalignment = (address(pointers.front()) | address(pointers.back())) & (wordBytes - 1);
    when(equal(misalignment, 0), [&] { moveWords(pointers, wordBytes); }, [&] { moveElements(pointers); });
  }

 private:
  void moveElements(const Vals& pointers) const {
    emitElementwise(pointers, {{count_, Dims(pointers.size(), 1)}}, {1, 0, goal_ == Goal::Size},
                    [&](const Vals& source) { return value_ ? value_ : source[0]; });
  }

  /// A loop over blocks, then pieces of falling powers of 2.
  void moveWords(const Vals& pointers, int alignment) const {
    CodeBuilder& code = *pointers.front().builder;
    const int size = sizeOf(pointers.front().dtype());
    const int registerBytes = std::max(code.target().lanes(DType::U32) * wordBytes, size);
    const int block = (goal_ == Goal::Size ? 1 : 4) * registerBytes / size;
    const auto movePiece = [&](Val start, int64_t elements) {
      const int bytes = static_cast<int>(elements) * size;
      const DType unit = unsignedIntegerOfSize(std::min(bytes, wordBytes));
      const int aligned = std::min(alignment, bytes);
      const Val piece = value_ ? reinterpret(splat(value_, static_cast<int>(elements)), unit)
                               : load(reinterpret(pointers[1] + start, unit), bytes / sizeOf(unit), aligned);
      store(reinterpret(pointers[0] + start, unit), piece, aligned);
    };
    const int unroll = goal_ != Goal::Size && registerBytes == wordBytes && count_ >= 16 * block ? 2 : 1;
    forEachVector(code, count_ - count_ % block, block, unroll, movePiece);
    for (uint64_t rest = count_ % block; rest > 0; rest -= std::bit_floor(rest)) {
      movePiece(indexConstant(code, count_ - static_cast<int64_t>(rest)), static_cast<int64_t>(std::bit_floor(rest)));
    }
  }

  int64_t count_;
  Val value_;
  Goal goal_;
};

void moveBits(const Vals& pointers, Val value, LoopAxes axes, Goal goal) {
  axes = simplified(std::move(axes), pointers.size());
  if (std::ranges::all_of(axes.back().strides, [](int64_t stride) { return stride == 1; })) {
    const RunMover mover(takeAxis(axes, axes.size() - 1).extent, value, goal);
    return forEachPosition(pointers, axes, [&](const Vals& here) { mover.move(here); });
  }
  Effort effort = effortOf(pointers.front().dtype(), 0, {pointers.front().builder->target(), goal});
  // Taking a vector apart to store it costs more than never making one.
  if (std::abs(axes.back().strides[0]) > 1) effort.lanes = 1;
  emitElementwise(pointers, std::move(axes), effort, [&](const Vals& source) { return value ? value : source[0]; });
}

}  // namespace

void emitCopy(Val destination, Val source, LoopAxes axes, Goal goal) {
  const DType bits = bitsType(destination.dtype());
  moveBits({reinterpret(destination, bits), reinterpret(source, bits)}, {}, std::move(axes), goal);
}

void emitFill(Val destination, Val value, LoopAxes axes, Goal goal) {
  const DType bits = bitsType(destination.dtype());
  const Val pattern = value.dtype() == DType::Bool ? convert(value, bits) : reinterpret(value, bits);
  moveBits({reinterpret(destination, bits)}, pattern, std::move(axes), goal);
}

}  // namespace ingot
