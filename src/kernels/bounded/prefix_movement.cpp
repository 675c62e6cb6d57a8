// Kernels that only move the leading part of a tensor: copy, fill, mask and append.
#include <algorithm>
#include <array>

#include "kernels/bounded/choices.h"
#include "kernels/bounded/ladder.h"
#include "kernels/loops/copy.h"

namespace ingot {
namespace {

/// Covers the first tensor, up to the counts that are not null, with boxes of fixed shapes.
void forEachBox(std::span<const Operand> tensors, const Vals& counts,
                const std::function<void(const Vals&, const LoopAxes&)>& body) {
  LoopAxes fixed;
  LoopAxes varying;
  for (size_t axis = 0; LoopAxis& loop : axesOf(tensors[0].layout.type.shape, tensors)) {
    loop.length = counts[axis++];
    (loop.length ? varying : fixed).push_back(loop);
  }
  if (varying.empty()) return body(basesOf(tensors), fixed);
  std::ranges::stable_sort(varying, std::greater(), [](const LoopAxis& axis) { return std::abs(axis.strides[0]); });
  const LoopAxis inner = takeAxis(varying, varying.size() - 1);

  constexpr int64_t bytesOfBox = 64;
  // A transposing copy needs several elements of whichever tensor is dense along the axis.
  const int64_t stride = std::min(std::abs(inner.strides.front()), std::abs(inner.strides.back()));
  const int64_t step = std::max<int64_t>(stride, 1) * sizeOf(tensors[0].layout.type.dtype);
  const Ladder ladder = exactLadder(std::array{bytesOfBox / step}, inner.extent);
  forEachPosition(basesOf(tensors), varying, [&](const Vals& pointers) {
    descend(ladder, inner.length, inner.extent, [&](Val start, size_t rung) {
      LoopAxes box = fixed;
      box.push_back({ladder[rung].size, inner.strides});
      body(advanced(pointers, inner, start), box);
    });
  });
}

void copyPrefix(const Operand& to, const Operand& from, const Vals& counts, Goal goal) {
  forEachBox(std::vector{to, from}, counts,
             [&](const Vals& pointers, const LoopAxes& box) { emitCopy(pointers[0], pointers[1], box, goal); });
}

void fillPrefix(const Operand& to, Scalar value, const Vals& counts, Goal goal) {
  forEachBox({&to, 1}, counts, [&](const Vals& pointers, const LoopAxes& box) {
    emitFill(pointers[0], constant(*to.base.builder, value), box, goal);
  });
}

Operand fromPosition(Operand operand, int axis, Val start) {
  operand.base = operand.base + start * strideOf(operand, axis);
  return operand;
}

class PrefixMover : public Kernel {
 protected:
  PrefixMover(KernelKind kind, const TensorType& type, std::span<const Value> inputs, const Prefixes& prefixes,
              const KernelOptions& options)
      : Kernel(kind, type, options), goal_(options.goal) {
    for (const Value input : inputs) addInput(input);
    prefixes_.emplace(prefixes, type.shape, *this);
    ownFacts().isBounded = true;
  }

  Goal goal() const { return goal_; }
  Vals countsOf(const KernelArguments& arguments) const { return prefixes_->emit(arguments); }

  /// Copies the first input, unless the output lies on it.
  void keep(const KernelArguments& arguments, const Vals& counts) const {
    const Operand& result = arguments.outputs[0];
    const Operand& x = arguments.inputs[0];
    when(notEqual(result.base, x.base), [&] { copyPrefix(result, x, counts, goal_); });
  }

 private:
  Goal goal_;
  std::optional<BoundPrefixes> prefixes_;
};

class BoundedCopyKernel final : public PrefixMover {
 public:
  BoundedCopyKernel(const TensorType& type, const Prefixes& prefixes, const KernelOptions& options)
      : PrefixMover(KernelKind::Copy, type, std::array{Value{}}, prefixes, options) {}

  std::string description() const override { return "copy, by length"; }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    copyPrefix(arguments.outputs[0], arguments.inputs[0], countsOf(arguments), goal());
  }
};

class BoundedFillKernel final : public PrefixMover {
 public:
  BoundedFillKernel(const Shape& shape, Scalar value, const Prefixes& prefixes, const KernelOptions& options)
      : PrefixMover(KernelKind::Fill, {value.dtype(), shape}, {}, prefixes, options), value_(value) {}

  std::string description() const override { return "fill, by length"; }

  void emit(CodeBuilder&, const KernelArguments& arguments) const override {
    fillPrefix(arguments.outputs[0], value_, countsOf(arguments), goal());
  }

 private:
  Scalar value_;
};

class MaskKernel final : public PrefixMover {
 public:
  MaskKernel(const Node& node, const Prefixes& prefixes, const KernelOptions& options)
      : PrefixMover(KernelKind::Fill, node.results[0], node.operands, prefixes, options), op_(*node.as<op::Mask>()) {}

  std::string description() const override { return "mask"; }
  bool canOverwrite(size_t input) const override { return input == 0; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    const int64_t extent = result.layout.type.shape[op_.axis];
    Vals counts = countsOf(arguments);
    const Val end = counts[op_.axis] ? counts[op_.axis] : indexConstant(code, extent);
    const Val kept = counts[op_.axis] = min(clampedLength(load(arguments.inputs[1].base), extent), end);
    keep(arguments, counts);
    counts[op_.axis] = end - kept;
    fillPrefix(fromPosition(result, op_.axis, kept), op_.fill.value(), counts, goal());
  }

 private:
  op::Mask op_;
};

class AppendKernel final : public PrefixMover {
 public:
  AppendKernel(const Node& node, const Prefixes& prefixes, const KernelOptions& options)
      : PrefixMover(KernelKind::Copy, node.results[0], node.operands, prefixes, options),
        axis_(node.as<op::Append>()->axis) {}

  std::string description() const override { return "append"; }
  bool canOverwrite(size_t input) const override { return input == 0; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& more = arguments.inputs[2];
    const int64_t extent = arguments.outputs[0].layout.type.shape[axis_];
    const Val length = load(arguments.inputs[1].base);
    const Val count = load(arguments.inputs[3].base);
    code.failIf((length < 0) | (count < 0) | (count > more.layout.type.shape[axis_]) |
                (length > like(count, extent) - count));

    Vals counts = countsOf(arguments);
    const Val start = counts[axis_] = convert(length, code.target().indexType);
    keep(arguments, counts);
    Operand rest = fromPosition(arguments.outputs[0], axis_, start);
    rest.layout.type = more.layout.type;
    counts[axis_] = convert(count, code.target().indexType);
    copyPrefix(rest, more, counts, goal());
  }

 private:
  int axis_;
};

}  // namespace

std::unique_ptr<Kernel> makeBoundedCopyKernel(const TensorType& type, const Prefixes& prefixes,
                                              const KernelOptions& options) {
  return std::make_unique<BoundedCopyKernel>(type, prefixes, options);
}

std::unique_ptr<Kernel> makeBoundedFillKernel(const Shape& shape, Scalar value, const Prefixes& prefixes,
                                              const KernelOptions& options) {
  return std::make_unique<BoundedFillKernel>(shape, value, prefixes, options);
}

std::unique_ptr<Kernel> makeMaskKernel(const Node& node, const Prefixes& prefixes, const KernelOptions& options) {
  return std::make_unique<MaskKernel>(node, prefixes, options);
}

std::unique_ptr<Kernel> makeAppendKernel(const Node& node, const Prefixes& prefixes, const KernelOptions& options) {
  return std::make_unique<AppendKernel>(node, prefixes, options);
}

}  // namespace ingot
