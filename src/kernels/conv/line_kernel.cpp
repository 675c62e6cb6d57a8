#include "kernels/conv/line_kernel.h"

#include <algorithm>

#include "kernels/loops/nest.h"

namespace ingot {

LineKernel::LineKernel(const Node& node, std::optional<Interval> sumBounds, int64_t linesAtOnce,
                       const KernelOptions& options)
    : Kernel(node, options),
      shape_(node.results[0].shape),
      rowAxis_(rowAxisOf(shape_)),
      linesAtOnce_(linesAtOnce),
      epilogue_(bindOperands(node, sumBounds, options)) {}

BoundFormula LineKernel::bindOperands(const Node& node, std::optional<Interval> sumBounds,
                                      const KernelOptions& options) {
  addInput(node.operands[0], LayoutNeed::DenseLastAxis);
  return {lowerEpilogue(*epilogueOf(node.op), formulaOperands(node), sumBounds, options.target), *this, options};
}

std::optional<RowRange> LineKernel::rowsNeeded(size_t input, Range outputRows) const {
  if (input != 0 && !epilogue_.isOperand(input)) return std::nullopt;
  return broadcastRows(inputs()[input].source, rowAxis_, outputRows);
}

int64_t LineKernel::countLines(int64_t rowCount) const {
  return rowAxis_ ? elementCount(shape_) / shape_.back() / shape_[*rowAxis_] * rowCount : 1;
}

int64_t LineKernel::linesAtOnce(int64_t rowCount) const { return std::min(linesAtOnce_, countLines(rowCount)); }

void LineKernel::forEachFewLines(CodeBuilder& code, const KernelArguments& arguments,
                                 const std::function<void(const LinePositions&, int64_t)>& body) const {
  const std::function<void(const Vals&)> openAxis = [&](const Vals& outer) {
    const auto axis = static_cast<int>(outer.size());
    const int64_t count = axis == rowAxis_ ? arguments.rowCount : shape_[axis];
    const auto at = [&](Val trip) {
      Vals position = outer;
      position.push_back(axis == rowAxis_ ? arguments.firstRow + trip : trip);
      return position;
    };
    if (elementCount({shape_.begin() + axis + 1, shape_.end() - 1}) > 1)
      return repeat(code, count, [&](Val trip) { openAxis(at(trip)); });
    forEachBlock(code, count, linesAtOnce_,
                 [&](Val first, int64_t lines) { body([&](Val line) { return at(first + line); }, lines); });
  };
  openAxis({});
}

}  // namespace ingot
