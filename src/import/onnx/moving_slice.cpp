#include "import/onnx/moving_slice.h"

#include <utility>

#include "import/axes.h"
#include "import/onnx/known_uniform.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::onnx {
namespace {

/// Steps from a map to the operand that it casts or adds a small constant to. Null for any other map.
Value throughMap(GraphBuilder& builder, Value x, int64_t& offset) {
  const Expr& body = x.node->as<op::Map>()->body;
  GraphBuilder::Values operands;
  for (const Expr& operand : body.operands()) {
    if (operand.op() != ScalarOp::Argument || !isSignedInteger(operand.dtype())) return {};
    operands.push_back(x.node->operands[operand.argumentIndex()]);
  }
  if (body.op() == ScalarOp::Cast && body.dtype() == DType::I64) return operands[0];
  if (body.op() != ScalarOp::Add && body.op() != ScalarOp::Sub) return {};
  if (body.op() == ScalarOp::Add && knownUniform(builder, operands[0])) std::swap(operands[0], operands[1]);
  const std::optional<Scalar> term = knownUniform(builder, operands[1]);
  if (!term || term->integer() > INT32_MAX || term->integer() < INT32_MIN || operands[0].shape() != x.shape())
    return {};
  offset += body.op() == ScalarOp::Add ? term->integer() : -term->integer();
  return operands[0];
}

/// Steps to the value that holds the same element, and updates its position. Null if there is none.
Value stepBack(GraphBuilder& builder, Value x, int64_t& position, int64_t& offset) {
  if (x.node->as<op::Input>()) return builder.capturedAs(x);
  if (x.node->as<op::Reshape>()) return x.node->operands[0];
  if (x.node->as<op::Map>()) return throughMap(builder, x, offset);
  if (!x.node->as<op::Concat>() || x.rank() != 1) return {};
  for (const Value part : x.node->operands) {
    if (position < part.shape()[0]) return part;
    position -= part.shape()[0];
  }
  return {};
}

}  // namespace

std::optional<Bound> traceBound(GraphBuilder& builder, Value list, int64_t position) {
  int64_t offset = 0;
  while (true) {
    if (const auto known = offset == 0 ? builder.evaluate(list) : std::nullopt) {
      return Bound{{}, known->at(position).to(DType::I64).integer()};
    }
    const Value earlier = stepBack(builder, list, position, offset);
    if (!earlier) return list.type().elements() == 1 ? std::optional(Bound{list, offset}) : std::nullopt;
    list = earlier;
  }
}

Bound elementBound(GraphBuilder& builder, Value list, int64_t position) {
  return {builder.sliceAxis(builder.reshape(list, {list.type().elements()}), 0, position, 1)};
}

Value movingSlice(GraphBuilder& builder, Value x, int axis, const Bound& start, const Bound& end, int64_t step) {
  const int64_t extent = x.shape()[axis];
  const int64_t length = end.offset - start.offset;
  if (step < 1 || length < 1 || length > extent) unsupported("the extent of axis {} depends on the data", axis);
  const auto index = [&](Expr base, Expr i) {
    const Expr first = cast(DType::I64, base) + start.offset;
    // Negative bounds count from the end, but only if both are negative does that keep the extent.
    return select(first + length < 0, first + extent, first) + i * step;
  };
  const Value indices =
      builder.map(index, builder.reshape(start.base, {}), positions(builder, DType::I64, ceilDiv(length, step), 0, 1));
  return builder.gather(x, indices, axis);
}

}  // namespace ingot::onnx
