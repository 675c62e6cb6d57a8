#include "kernels/elementwise/history.h"

#include <algorithm>

#include "kernels/bounded/prefix.h"
#include "kernels/loops/copy.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

TensorType withRows(TensorType type, int axis, int64_t rows) {
  type.shape[axis] = rows;
  return type;
}

class RingKernel final : public Kernel {
 public:
  RingKernel(const Node& node, const KernelOptions& options)
      : Kernel(KernelKind::Copy, movedBy(node), options),
        slide_(*node.as<op::Slide>()),
        ring_(slide_, node.operands[0].type()),
        block_(node.operands[1].shape()[slide_.axis]),
        goal_(options.goal) {
    for (const Value operand : std::span(node.operands).subspan(1)) addInput(operand);
  }

  std::string description() const override { return "ring"; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const DType index = code.target().indexType;
    const Operand& x = arguments.inputs[0];
    const Operand rows{ring_.layout, reinterpret(arguments.outputs[0].base, x.layout.type.dtype)};
    const Val cursor = reinterpret(arguments.outputs[0].base + ring_.cursorOffset, DType::I32);
    const Val count = arguments.inputs.size() > 1 ? clampedLength(load(arguments.inputs[1].base), block_)
                                                  : indexConstant(code, block_);
    // Even a state that was never reset leads nowhere outside the ring.
    const Val stored = load(cursor);
    const Val position = convert(select(asUnsigned(stored) < ring_.period, stored, 0), index);
    store(cursor, convert(wrapped(position + count, ring_.period), DType::I32));

    const Val zero = indexConstant(code, 0);
    copyRows(rows, position, x, zero, block_, count);
    const auto mirror = [&] { copyRows(rows, position + ring_.period, x, zero, block_, count); };
    ring_.mirrored == ring_.period ? mirror() : when(position < ring_.mirrored, mirror);

    const auto startOf = [&](int64_t start) {
      return (start == 0 ? position : wrapped(position + start, ring_.period)) + ring_.room;
    };
    if (slide_.starts.size() == 1) {
      const int64_t rowBytes = ring_.layout.strides[slide_.axis] * sizeOf(x.layout.type.dtype);
      return store(cursor + 1, convert(startOf(slide_.starts[0]) * rowBytes, DType::I32));
    }
    for (int64_t piece = 0; piece < std::ssize(slide_.starts); ++piece) {
      copyRows(arguments.outputs[1], indexConstant(code, piece * slide_.rows), rows, startOf(slide_.starts[piece]),
               slide_.rows, count + (slide_.rows - block_));
    }
  }

 private:
  static TensorType movedBy(const Node& node) {
    const auto& slide = *node.as<op::Slide>();
    const TensorType& x = node.operands[1].type();
    const int64_t copiedOut = slide.starts.size() > 1 ? std::ssize(slide.starts) * slide.rows : 0;
    return withRows(x, slide.axis, 2 * x.shape[slide.axis] + copiedOut);
  }

  static Val wrapped(Val row, int64_t period) { return select(row >= period, row - period, row); }

  /// Copies at least the first `needed` of `rows`.
  void copyRows(const Operand& to, Val firstTo, const Operand& from, Val firstFrom, int64_t rows, Val needed) const {
    const int axis = slide_.axis;
    const auto copy = [&](Val first, int64_t count) {
      const std::vector tensors{to, from};
      emitCopy(to.base + (firstTo + first) * strideOf(to, axis), from.base + (firstFrom + first) * strideOf(from, axis),
               axesOf(withRows(to.layout.type, axis, count).shape, tensors), goal_);
    };
    CodeBuilder& code = *needed.builder;
    constexpr int64_t chunkBytes = 128;
    const int64_t chunk = std::max<int64_t>(chunkBytes / withRows(to.layout.type, axis, 1).bytes(), 1);
    if (code.knownInteger(needed) || chunk >= rows) return copy(indexConstant(code, 0), rows);
    code.loop(indexConstant(code, 0), needed, chunk, {}, [&](Val first, const Vals&) {
      copy(rows % chunk == 0 ? first : min(first, rows - chunk), chunk);
      return Vals{};
    });
  }

  op::Slide slide_;
  HistoryRing ring_;
  int64_t block_;
  Goal goal_;
};

class ShiftKernel final : public Kernel {
 public:
  ShiftKernel(const TensorType& type, int axis, int64_t distance, const KernelOptions& options)
      : Kernel(KernelKind::Copy, withRows(type, axis, type.shape[axis] - distance), options),
        axis_(axis),
        distance_(distance),
        goal_(options.goal) {}

  std::string description() const override { return "shift"; }
  LayoutNeed outputNeed() const override { return LayoutNeed::Dense; }

  /// A copy of dense runs goes from their first elements to their last, so it may overlap like this.
  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    const Operand& rows = arguments.outputs[0];
    const TensorType kept = withRows(rows.layout.type, axis_, rows.layout.type.shape[axis_] - distance_);
    emitCopy(rows.base, rows.base + distance_ * strideOf(rows, axis_), axesOf(kept.shape, std::vector{rows, rows}),
             goal_);
  }

 private:
  int axis_;
  int64_t distance_;
  Goal goal_;
};

}  // namespace

HistoryRing::HistoryRing(const op::Slide& slide, const TensorType& past)
    : room(slide.ring->block),
      period(past.shape[slide.axis] + room),
      mirrored(std::min(room + slide.ring->piece - 1, period)) {
  const Dims& order = slide.ring->order;
  const TensorType all = withRows(past, slide.axis, period + mirrored - 1 + room);
  layout = Layout::dense({all.dtype, permute(all.shape, order)}).transposed(invertPermutation(order));
  cursorOffset = roundUp(all.bytes(), 4);
}

std::unique_ptr<Kernel> makeRingKernel(const Node& slide, const KernelOptions& options) {
  return std::make_unique<RingKernel>(slide, options);
}

std::unique_ptr<Kernel> makeShiftKernel(const TensorType& type, int axis, int64_t distance,
                                        const KernelOptions& options) {
  return std::make_unique<ShiftKernel>(type, axis, distance, options);
}

}  // namespace ingot
