#include "import/fixed_point/trace.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <tuple>

#include "import/fixed_point/reals.h"

namespace ingot::fixed_point {
namespace {

/// The nodes that move a tensor on its way to the result, the last one first.
using Moves = std::vector<const Node*>;

/// The shape that a tensor of shape `part`, which broadcasts to `from`, needs when that is reshaped to `to`.
std::optional<Shape> shapeAfterReshape(const Shape& part, const Shape& from, const Shape& to) {
  if (part == from) return to;
  Shape result;
  size_t axis = 0;
  for (const int64_t extent : to) {
    while (axis < from.size() && from[axis] == 1) ++axis;
    if (extent != 1 && from[axis] != extent) return std::nullopt;
    result.push_back(extent == 1 ? 1 : part[axis++]);
  }
  return result;
}

class Tracer {
 public:
  explicit Tracer(GraphBuilder& builder) : builder_(builder) {}

  std::optional<Trace> run(Value x) && {
    const std::optional<Expr> expr = trace(x, {});
    if (!expr) return std::nullopt;
    return Trace{*expr, std::move(leaves_), std::move(sources_)};
  }

 private:
  std::optional<Expr> trace(Value x, const Moves& moves) {
    constexpr size_t mostTensors = 128;
    if (const Value outer = builder_.capturedAs(x)) return trace(outer, moves);
    const std::tuple key{x.node, x.index, moves};
    if (const auto known = traced_.find(key); known != traced_.end()) return known->second;
    if (++visited_ > mostTensors) return std::nullopt;
    return traced_.emplace(key, traceOnce(x, moves)).first->second;
  }

  std::optional<Expr> traceOnce(Value x, Moves moves) {
    const Node& node = *x.node;
    if (const std::optional<Tensor> contents = builder_.evaluate(x)) {
      const std::optional<Scalar> uniform = contents->uniformValue();
      return uniform && !builder_.isUpdatable() ? *uniform : leaf(x, moves);
    }
    if (!isFloat(x.dtype())) return leaf(x, moves);
    if (node.isRearrangement()) {
      moves.push_back(&node);
      return trace(node.operands[0], moves);
    }
    if (node.as<op::Gather>()) return gatheredScales(node, moves);
    if (!node.as<op::Map>()) return std::nullopt;

    std::vector<Expr> arguments;
    for (const Value operand : node.operands) {
      const std::optional<Expr> argument = trace(operand, moves);
      if (!argument) return std::nullopt;
      arguments.push_back(*argument);
    }
    for (const std::string& source : node.sources) {
      if (std::ranges::count(sources_, source) == 0) sources_.push_back(source);
    }
    return substitute(node.as<op::Map>()->body, arguments);
  }

  /// The scales of an embedding table's rows are picked from a list of integers instead.
  std::optional<Expr> gatheredScales(const Node& node, const Moves& moves) {
    const Value list = node.operands[0];
    if (list.type().elements() != list.shape()[node.as<op::Gather>()->axis]) return std::nullopt;
    const std::optional<Tensor> contents = builder_.evaluate(list);
    const Reals scales = contents ? Reals(*contents) : NAN;
    if (!std::isnormal(scales.magnitude())) return std::nullopt;
    const double unit = std::ldexp(1, std::ilogb(scales.magnitude()) - 27);
    const Value whole = builder_.constant((scales / unit).rounded().toTensor(DType::I32));
    const std::optional<Expr> picked =
        leaf(builder_.add(node.op, {builder_.broadcast(whole, list.shape()), node.operands[1]}).result(), moves);
    return picked ? std::optional(cast(list.dtype(), cast(DType::F64, *picked) * unit)) : std::nullopt;
  }

  std::optional<Expr> leaf(Value x, const Moves& moves) {
    for (const Node* move : std::views::reverse(moves)) {
      x = moved(x, *move);
      if (!x) return std::nullopt;
    }
    const std::optional<Tensor> contents = builder_.evaluate(x);
    if (isFloat(x.dtype()) && !contents) return std::nullopt;
    leaves_.push_back(contents ? builder_.constant(*contents) : x);
    return Expr::argument(static_cast<int>(leaves_.size()) - 1, x.dtype());
  }

  /// `x` broadcasts to the node's operand, and the result to the node's result.
  Value moved(Value x, const Node& node) {
    const Shape& to = node.results[0].shape;
    if (x.type().elements() == 1) return builder_.reshape(x, Shape(to.size(), 1));
    if (const auto* transpose = node.as<op::Transpose>()) return builder_.transpose(x, transpose->permutation);
    if (node.as<op::Reshape>()) {
      const std::optional<Shape> shape = shapeAfterReshape(x.shape(), node.operands[0].shape(), to);
      return shape ? builder_.reshape(x, *shape) : Value();
    }
    const auto* slice = node.as<op::Slice>();
    for (int axis = 0; slice && axis < x.rank(); ++axis) {
      if (x.shape()[axis] > 1) x = builder_.sliceAxis(x, axis, slice->starts[axis], to[axis], slice->steps[axis]);
    }
    return x;
  }

  GraphBuilder& builder_;
  GraphBuilder::Values leaves_;
  std::vector<std::string> sources_;
  std::map<std::tuple<const Node*, int, Moves>, std::optional<Expr>> traced_;
  size_t visited_ = 0;
};

}  // namespace

std::optional<Trace> traceToIntegers(GraphBuilder& builder, Value x) { return Tracer(builder).run(x); }

}  // namespace ingot::fixed_point
