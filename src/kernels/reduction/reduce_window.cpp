#include <algorithm>

#include "kernels/generators.h"
#include "kernels/loops/access.h"
#include "kernels/loops/nest.h"
#include "kernels/reduction/reducer.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

constexpr int64_t mostUnrolledTaps = 9;

/// Where one vector of results lies, while the loops around it are being opened.
struct Place {
  Vals indices;
  /// For each axis, whether the window may reach into the padding.
  std::vector<bool> clipped;
  int lanes = 1;
};

/// The loops of one call. The vector axis is innermost, and each padded axis has code for its interior and its border.
class WindowLoops {
 public:
  WindowLoops(CodeBuilder& code, const KernelArguments& arguments, const std::vector<WindowAxis>& window,
              const Reducer& reducer, std::optional<int> rowAxis)
      : code_(code),
        arguments_(arguments),
        window_(window),
        reducer_(reducer),
        tensors_(reducer.tensors(arguments)),
        axes_(axesOf(tensors_[1].layout.type.shape, tensors_)),
        rowAxis_(rowAxis),
        vectorAxis_(chooseVectorAxis()) {}

  void emit() const { emitAxis(0, {Vals(rank(), indexConstant(code_, 0)), std::vector(rank(), false)}); }

 private:
  int rank() const { return static_cast<int>(window_.size()); }
  int64_t inputExtent(int axis) const { return tensors_[0].layout.type.shape[axis]; }
  int64_t inputStep(int axis) const { return axes_[axis].strides[0] * window_[axis].stride; }

  std::optional<int> chooseVectorAxis() const {
    const bool hasRing = anyIsRing(tensors_);
    std::optional<int> best;
    for (int axis = 0; axis < rank(); ++axis) {
      if (axes_[axis].extent == 1) continue;
      if (axis == rowAxis_ && (hasRing || arguments_.rowCount < axes_[axis].extent)) continue;
      if (!best || std::abs(inputStep(axis)) <= std::abs(inputStep(*best))) best = axis;
    }
    return best;
  }

  /// The results whose windows lie wholly inside the input.
  Range interior(int axis) const {
    const WindowAxis& w = window_[axis];
    const int64_t begin = std::min(ceilDiv(w.before, w.stride), axes_[axis].extent);
    const int64_t end = floorDiv(inputExtent(axis) + w.before - w.span(), w.stride) + 1;
    return {begin, std::clamp(end, begin, axes_[axis].extent)};
  }

  void emitAxis(int axis, Place place) const {
    if (axis == rank()) return vectorAxis_ ? emitVectorAxis(*vectorAxis_, place) : emitResult(place);
    if (axis == vectorAxis_) return emitAxis(axis + 1, place);

    const Range inside = interior(axis);
    const bool isBorderAlready = std::ranges::count(place.clipped, true) > 0;
    repeat(code_, axis == rowAxis_ ? arguments_.rowCount : axes_[axis].extent, [&](Val i) {
      const Val index = place.indices[axis] = axis == rowAxis_ ? arguments_.firstRow + i : i;
      const auto emitInner = [&](bool clipped) {
        place.clipped[axis] = clipped;
        emitAxis(axis + 1, place);
      };
      if (inside.size() == axes_[axis].extent) return emitInner(false);
      if (inside.size() == 0 || isBorderAlready || reducer_.effort().preferSmallCode) return emitInner(true);
      when((index >= inside.begin) & (index < inside.end), [&] { emitInner(false); }, [&] { emitInner(true); });
    });
  }

  /// A power of 2 that covers `count` results with little overlap. Tap loops are worth opening for several registers.
  int chooseLanes(int axis, int64_t count, const Place& place) const {
    const Effort& effort = reducer_.effort();
    const bool isDense = std::abs(inputStep(axis)) == 1;
    if (!isDense && code_.target().core().inOrder) return 1;
    if (count < std::min(effort.lanes, 4)) return static_cast<int>(std::max<int64_t>(count, 1));
    int lanes = effort.lanes * (isDense && !effort.preferSmallCode ? (unrollsTaps(0, place) ? 2 : 4) : 1);
    while (lanes > count || (lanes > effort.lanes && roundUp(count, lanes) * 7 > roundUp(count, effort.lanes) * 8))
      lanes /= 2;
    return lanes;
  }

  void emitVectorAxis(int axis, Place place) const {
    const Range inside = interior(axis);
    const int lanes = place.lanes = chooseLanes(axis, inside.size(), place);
    // The last vector overlaps the one before, which saves the code for a shorter one.
    repeat(code_, ceilDiv(inside.size(), lanes), [&](Val i) {
      place.indices[axis] =
          (inside.size() % lanes == 0 ? i * lanes : min(i * lanes, inside.size() - lanes)) + inside.begin;
      emitResult(place);
    });
    repeat(code_, axes_[axis].extent - inside.size(), [&](Val i) {
      place.indices[axis] = select(i < inside.begin, i, i + inside.size());
      place.clipped[axis] = true;
      place.lanes = 1;
      emitResult(place);
    });
  }

  void emitResult(const Place& place) const {
    const auto spacing = [&](size_t tensor) {
      return Spacing{place.lanes, vectorAxis_ ? axes_[*vectorAxis_].strides[tensor] : 0};
    };
    const Val total = addTaps(0, place, place.indices, {});
    Vals operands;
    for (size_t i = 2; i < tensors_.size(); ++i) operands.push_back(loadRow(tensors_[i].at(place.indices), spacing(i)));
    storeRow(tensors_[1].at(place.indices), spacing(1), reducer_.finish(arguments_, total, std::move(operands)));
  }

  /// Whether the taps of this axis and the later ones are few, and all present.
  bool unrollsTaps(int first, const Place& place) const {
    int64_t taps = 1;
    for (int axis = first; axis < rank(); ++axis) {
      taps *= window_[axis].size;
      if (place.clipped[axis] || taps > (reducer_.effort().preferSmallCode ? 1 : mostUnrolledTaps)) return false;
    }
    return true;
  }

  /// `source` holds the input's indices before `axis`. The total is null until it has a term.
  Val addTaps(int axis, const Place& place, Vals source, Val total) const {
    if (axis == rank()) {
      const Val element = loadRow(tensors_[0].at(source), {place.lanes, vectorAxis_ ? inputStep(*vectorAxis_) : 0});
      const Val term = splat(reducer_.term(element), place.lanes);
      return total ? reducer_.combine(total, term) : term;
    }
    const WindowAxis& w = window_[axis];
    const Val start = place.indices[axis] * w.stride - w.before;
    const auto addTap = [&](Val tap, Val before) {
      source[axis] = start + tap * w.dilation;
      return addTaps(axis + 1, place, source, before);
    };
    if (unrollsTaps(axis, place) || (w.size == 1 && !place.clipped[axis])) {
      for (int64_t tap = 0; tap < w.size; ++tap) total = addTap(indexConstant(code_, tap), total);
      return total;
    }
    const auto tapsBefore = [&](int64_t limit) {
      return min(quotient(max(indexConstant(code_, limit) - start, 0) + (w.dilation - 1), w.dilation), w.size);
    };
    const Val first = place.clipped[axis] ? tapsBefore(0) : indexConstant(code_, 0);
    const Val end = place.clipped[axis] ? tapsBefore(inputExtent(axis)) : indexConstant(code_, w.size);
    return code_.loop(first, end, 1, {total ? total : constant(code_, reducer_.identity(), place.lanes)},
                      [&](Val tap, const Vals& carried) { return Vals{addTap(tap, carried[0])}; })[0];
  }

  CodeBuilder& code_;
  const KernelArguments& arguments_;
  const std::vector<WindowAxis>& window_;
  const Reducer& reducer_;
  std::vector<Operand> tensors_;
  LoopAxes axes_;
  std::optional<int> rowAxis_;
  std::optional<int> vectorAxis_;
};

/// The most taps that meet the input.
int64_t countTaps(const std::vector<WindowAxis>& window, const Shape& input) {
  int64_t taps = 1;
  for (size_t axis = 0; axis < window.size(); ++axis) taps *= std::min(window[axis].size, input[axis]);
  return taps;
}

class ReduceWindowKernel final : public Kernel {
 public:
  ReduceWindowKernel(const Node& node, const op::ReduceWindow& op, const KernelOptions& options)
      : Kernel(node, options),
        window_(op.window),
        inputShape_(node.operands[0].shape()),
        reducer_(node, {op.combiner, op.accumulator, countTaps(window_, inputShape_)}, *this, options),
        rowAxis_(rowAxisOf(node.results[0].shape)) {}

  std::optional<int> rowAxis() const override { return rowAxis_; }

  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override {
    if (reducer_.epilogue().isOperand(input)) return broadcastRows(inputs()[input].source, rowAxis_, outputRows);
    if (input != 0 || !rowAxis_) return std::nullopt;
    const WindowAxis& w = window_[*rowAxis_];
    const auto inside = [&](int64_t row) { return std::clamp<int64_t>(row - w.before, 0, inputShape_[*rowAxis_]); };
    return RowRange{*rowAxis_,
                    {inside(outputRows.begin * w.stride), inside((outputRows.end - 1) * w.stride + w.span())}};
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    requireCountable(code.target().indexType);
    WindowLoops(code, arguments, window_, reducer_, rowAxis_).emit();
  }

 private:
  /// Padding takes no memory, so the address space does not bound it.
  void requireCountable(DType index) const {
    for (size_t axis = 0; axis < window_.size(); ++axis) {
      const WindowAxis& w = window_[axis];
      if (w.before == 0 && w.after == 0) continue;
      const int64_t reach = std::max({inputShape_[axis] + std::max(w.before, w.after), w.size, w.dilation});
      if (reach > Scalar::highest(index).integer())
        unsupported("a pooling has a window that reaches over {} positions, which the target's {} cannot count", reach,
                    nameOf(index));
    }
  }

  std::vector<WindowAxis> window_;
  Shape inputShape_;
  Reducer reducer_;
  std::optional<int> rowAxis_;
};

}  // namespace

std::unique_ptr<Kernel> makeReduceWindowKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<ReduceWindowKernel>(node, *node.as<op::ReduceWindow>(), options);
}

}  // namespace ingot
