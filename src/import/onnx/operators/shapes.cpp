// Operators that keep the elements and their order.
#include <algorithm>

#include "import/axes.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/quantized.h"

namespace ingot::onnx {
namespace {

Operand withShape(const Call& call, const Shape& shape) {
  return rearrange(call.builder(), call.operand(0), [&](Value x) { return call.builder().reshape(x, shape); });
}

Results identity(const Call& call) {
  if (!call.hasInput(0)) invalid("input 0 is missing");
  return call.operands()[0];
}

Results reshape(const Call& call) {
  const TensorType& type = call.input(0).type();
  const Shape requested = call.has("shape") ? call.integers("shape") : call.knownIntegers(1);
  const auto refuse = [&] { invalid("cannot reshape {} to {}", toString(type), toString(requested)); };
  Shape shape = requested;
  for (int d = 0; d < shape.size(); ++d) {
    if (shape[d] != 0 || call.flag("allowzero")) continue;
    if (d >= type.rank()) refuse();
    shape[d] = type.shape[d];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const int64_t others = elementCount(shape);
    if (others == 0) refuse();
    *open = type.elements() / others;
  }
  if (elementCount(shape) != type.elements()) refuse();
  return withShape(call, shape);
}

Results flatten(const Call& call) {
  const Value x = call.input(0);
  const int axis = call.integer("axis", 1) == x.rank() ? x.rank() : call.axis(x.rank(), 1);
  return withShape(call, {elementCount(part(x.shape(), 0, axis)), elementCount(partFrom(x.shape(), axis))});
}

Results squeeze(const Call& call) {
  const Value x = call.input(0);
  const Dims axes = wrapAxes(call.integersFrom("axes", 1).value_or(Dims()), x.rank());
  Shape shape;
  for (int d = 0; d < x.rank(); ++d) {
    const bool named = std::ranges::count(axes, d) > 0;
    if (named && x.shape()[d] != 1) invalid("axis {} of {} is not of extent 1", d, toString(x.type()));
    if (axes.empty() ? x.shape()[d] != 1 : !named) shape.push_back(x.shape()[d]);
  }
  return withShape(call, shape);
}

Results unsqueeze(const Call& call) {
  const std::optional<Dims> given = call.integersFrom("axes", 1);
  if (!given) invalid("it has no axes");
  Shape shape = call.input(0).shape();
  Dims axes = wrapAxes(*given, static_cast<int>(shape.size() + given->size()));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return withShape(call, shape);
}

constexpr Operator shapeTable[] = {
    {"Flatten", flatten, "axis"},
    {"Identity", identity},
    {"Reshape", reshape, "allowzero>=14 shape<5"},
    {"Squeeze", squeeze, "axes<13"},
    {"Unsqueeze", unsqueeze, "axes<13"},
};

}  // namespace

OperatorTable shapeOperators() { return shapeTable; }

}  // namespace ingot::onnx
