// Operators that read shapes, change only a shape, or make a tensor from one.
#include <algorithm>
#include <cmath>
#include <set>

#include "import/axes.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

Value integerList(const Operation& op, const Dims& values) {
  return constantIntegers(op.builder, op.outputEncoding().dtype, values);
}

Results shapeOf(Operation& op) { return integerList(op, op.input(0).shape()); }
Results rankOf(Operation& op) { return op.builder.constant(Scalar::ofInteger(DType::I32, op.input(0).rank())); }
Results broadcastArguments(Operation& op) { return integerList(op, broadcastShapes(op.integers(0), op.integers(1))); }

/// Early converters put the shape in the options, with [0] for a scalar.
Shape requestedShape(const Operation& op) {
  if (op.has(1) && op.input(1).rank() == 1) return op.integers(1);
  const auto* listed = op.options<schema::ReshapeOptions>().shape();
  const Shape shape = listed ? toDims(listed) : op.output().shape;
  return shape == Shape{0} && op.input(0).type().elements() == 1 ? Shape() : shape;
}

Results reshape(Operation& op) {
  const Value x = op.input(0);
  Shape shape = requestedShape(op);
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    // An extent of 0 is left out on both sides, so that it does not hide the others.
    const auto volume = [](Shape extents) {
      std::erase(extents, 0);
      return elementCount(extents);
    };
    *open = 1;
    *open = elementCount(shape) == 0 ? volume(x.shape()) / volume(shape) : x.type().elements() / volume(shape);
  }
  if (elementCount(shape) != x.type().elements()) {
    invalid("{} cannot take the shape {}", toString(x.type()), toString(requestedShape(op)));
  }
  return op.builder.reshape(x, shape);
}

Results squeeze(Operation& op) {
  const Value x = op.input(0);
  std::set<int> axes;
  for (const int64_t axis : toDims(op.options<schema::SqueezeOptions>().axes())) axes.insert(wrapAxis(axis, x.rank()));
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t extent = x.shape()[axis];
    if (axes.contains(axis) && extent != 1) invalid("axis {} of {} is not 1", axis, toString(x.type()));
    if (axes.empty() ? extent != 1 : !axes.contains(axis)) shape.push_back(extent);
  }
  return op.builder.reshape(x, shape);
}

Results expandDims(Operation& op) {
  const Value x = op.input(0);
  return insertAxis(op.builder, x, wrapAxis(op.integer(1), x.rank() + 1));
}

Results broadcastTo(Operation& op) { return op.builder.broadcast(op.input(0), op.integers(1)); }
Results fill(Operation& op) { return op.builder.broadcast(op.scalarInput(1), op.integers(0)); }

Results zerosLike(Operation& op) { return filled(op.builder, op.input(0).shape(), op.outputEncoding().zero()); }

Results range(Operation& op) {
  const Value start = op.scalarInput(0);
  const Value step = op.scalarInput(2);
  op.scalarInput(1);
  const auto number = [&](int input) { return op.constant(input).at(0).real(); };
  const auto rounded = [&](double x) { return start.dtype() == DType::F32 ? static_cast<float>(x) : x; };
  const double count = std::ceil(rounded(rounded(number(1) - number(0)) / number(2)));
  if (std::isnan(count) || count < 0 || count > INT32_MAX)
    invalid("there is no range from {} to {} by {}", number(0), number(1), number(2));
  return op.builder.map([](const Expr& i, const Expr& first, const Expr& delta) { return first + i * delta; },
                        op.builder.iota({start.dtype(), {static_cast<int64_t>(count)}}, 0), start, step);
}

}  // namespace

OperatorFamily shapeOperators() {
  return {"Shapes",
          {{"BROADCAST_ARGS", broadcastArguments},
           {"BROADCAST_TO", broadcastTo},
           {"EXPAND_DIMS", expandDims},
           {"FILL", fill},
           {"RANGE", range},
           {"RANK", rankOf},
           {"RESHAPE", reshape},
           {"SHAPE", shapeOf},
           {"SQUEEZE", squeeze},
           {"ZEROS_LIKE", zerosLike}}};
}

}  // namespace ingot::tflite
