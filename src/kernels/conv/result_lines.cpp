#include "kernels/conv/result_lines.h"

#include "kernels/loops/nest.h"

namespace ingot {

int64_t countLines(const Shape& shape, int64_t rowCount) {
  const std::optional<int> rowAxis = rowAxisOf(shape);
  return rowAxis ? elementCount(shape) / shape.back() / shape[*rowAxis] * rowCount : 1;
}

void forEachFewLines(CodeBuilder& code, const KernelArguments& arguments, const Shape& shape, int64_t atOnce,
                     const std::function<void(const LinePositions&, int64_t)>& body) {
  const std::optional<int> rowAxis = rowAxisOf(shape);
  const std::function<void(const Vals&)> openAxis = [&](const Vals& outer) {
    const auto axis = static_cast<int>(outer.size());
    const int64_t count = axis == rowAxis ? arguments.rowCount : shape[axis];
    const auto at = [&](Val trip) {
      Vals position = outer;
      position.push_back(axis == rowAxis ? arguments.firstRow + trip : trip);
      return position;
    };
    if (elementCount({shape.begin() + axis + 1, shape.end() - 1}) > 1)
      return repeat(code, count, [&](Val trip) { openAxis(at(trip)); });
    forEachBlock(code, count, atOnce,
                 [&](Val first, int64_t lines) { body([&](Val line) { return at(first + line); }, lines); });
  };
  openAxis({});
}

}  // namespace ingot
