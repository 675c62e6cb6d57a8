// Ports and single primitives. Bodies and `evaluate` are in builder_scopes.cpp.
#include "graph/builder.h"

#include <algorithm>

#include "graph/inference.h"
#include "support/error.h"
#include "support/limits.h"

namespace ingot {
namespace {

bool allZero(const Dims& dims) {
  return std::ranges::all_of(dims, [](int64_t dim) { return dim == 0; });
}

Expr noEpilogue(DType accumulator) { return Expr::argument(0, accumulator); }

}  // namespace

Value GraphBuilder::addInput(std::string name, TensorType type, std::optional<Quantization> quantization) {
  const Value value = add(op::Input{std::move(type)}, {}).result();
  graph_.inputs.push_back({std::move(name), value, quantization});
  return value;
}

void GraphBuilder::addOutput(std::string name, Value value, std::optional<Quantization> quantization) {
  if (interceptor_) value = interceptor_->leave(*this, value);
  graph_.outputs.push_back({std::move(name), capture(value), quantization});
}

Value GraphBuilder::addState(std::string name, Tensor initial) {
  if (parent_) unsupported("the state '{}' is declared inside a loop or a branch", name);
  const Value value = add(op::Input{initial.type()}, {}).result();
  graph_.states.push_back({std::move(name), value, value, std::move(initial)});
  return value;
}

void GraphBuilder::updateState(Value current, Value next) {
  const auto state = std::ranges::find(graph_.states, current, &State::current);
  ensure(state != graph_.states.end(), "the value is not a state of this graph");
  if (next.type() != current.type()) {
    invalid("the state '{}' is {}, but is given {}", state->name, toString(current.type()), toString(next.type()));
  }
  state->next = capture(next);
}

const State* GraphBuilder::stateNamed(std::string_view name) const {
  const auto state = std::ranges::find(graph_.states, name, &State::name);
  return state == graph_.states.end() ? nullptr : &*state;
}

Graph GraphBuilder::finish() && { return std::move(graph_); }

const Node& GraphBuilder::add(Op op, Values operands) {
  return interceptor_ ? interceptor_->add(*this, std::move(op), std::move(operands))
                      : addAsIs(std::move(op), std::move(operands));
}

const Node& GraphBuilder::addAsIs(Op op, Values operands) {
  for (Value& operand : operands) operand = capture(operand);
  std::vector<TensorType> results = inferTypes(op, operands);
  const int id = static_cast<int>(graph_.nodes.size());
  if (id == limits::nodes) overLimit("the model takes more than {} primitives", limits::nodes);
  return *graph_.nodes.emplace_back(
      std::make_shared<const Node>(Node{id, std::move(op), std::move(operands), std::move(results), sources_}));
}

Value GraphBuilder::constant(Tensor value) { return add(op::Constant{std::move(value)}, {}).result(); }
Value GraphBuilder::constant(Scalar value) { return constant(Tensor::filled({}, value)); }
Value GraphBuilder::iota(TensorType type, int axis) { return add(op::Iota{std::move(type), axis}, {}).result(); }

Value GraphBuilder::reshape(Value x, Shape shape) {
  if (shape == x.shape()) return x;
  if (x.stored()) return constant(x.stored()->reshaped(std::move(shape)));
  return add(op::Reshape{std::move(shape)}, {x}).result();
}

Value GraphBuilder::withRank(Value x, int rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin(), std::max(rank - x.rank(), 0), 1);
  return reshape(x, std::move(shape));
}

Value GraphBuilder::transpose(Value x, Dims permutation) {
  if (permutation == identityPermutation(x.rank())) return x;
  return add(op::Transpose{std::move(permutation)}, {x}).result();
}

Value GraphBuilder::slice(Value x, Dims starts, Dims steps, Shape shape) {
  for (size_t axis = 0; axis < std::min({starts.size(), steps.size(), shape.size()}); ++axis) {
    if (shape[axis] <= 1) steps[axis] = 1;
    if (shape[axis] == 0) starts[axis] = 0;
  }
  if (shape == x.shape() && starts == Dims(x.rank(), 0) && steps == Dims(x.rank(), 1)) return x;
  return add(op::Slice{std::move(starts), std::move(steps), std::move(shape)}, {x}).result();
}

Value GraphBuilder::sliceAxis(Value x, int axis, int64_t start, int64_t extent, int64_t step) {
  if (axis < 0 || axis >= x.rank()) invalid("{} has no axis {}", toString(x.type()), axis);
  Dims starts(x.rank(), 0);
  Dims steps(x.rank(), 1);
  Shape shape = x.shape();
  starts[axis] = start;
  steps[axis] = step;
  shape[axis] = extent;
  return slice(x, std::move(starts), std::move(steps), std::move(shape));
}

Value GraphBuilder::broadcast(Value x, Shape shape) {
  x = withRank(x, static_cast<int>(shape.size()));
  return shape == x.shape() ? x : add(op::Broadcast{std::move(shape)}, {x}).result();
}

Value GraphBuilder::pad(Value x, Dims before, Dims after, Scalar value) {
  if (std::ssize(before) != x.rank() || std::ssize(after) != x.rank()) {
    invalid("cannot pad {} by {} and {}", toString(x.type()), toString(before), toString(after));
  }
  Dims starts(x.rank(), 0);
  Shape shape = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    int64_t amount = 0;
    if (__builtin_add_overflow(before[axis], after[axis], &amount) ||
        __builtin_add_overflow(shape[axis], amount, &shape[axis]) || shape[axis] < 0 ||
        __builtin_sub_overflow(0, std::min<int64_t>(before[axis], 0), &starts[axis])) {
      invalid("cannot pad axis {} of {} by {} and {}", axis, toString(x.type()), before[axis], after[axis]);
    }
    before[axis] = std::max<int64_t>(before[axis], 0);
    after[axis] = std::max<int64_t>(after[axis], 0);
  }
  if (!allZero(before) || !allZero(after)) x = add(op::Pad{std::move(before), std::move(after), value}, {x}).result();
  return slice(x, std::move(starts), Dims(x.rank(), 1), std::move(shape));
}

Value GraphBuilder::concat(Values parts, int axis) {
  if (parts.size() == 1 && axis >= 0 && axis < parts[0].rank()) return parts[0];
  return add(op::Concat{axis}, std::move(parts)).result();
}

Value GraphBuilder::mask(Value x, int axis, Value length, std::optional<Scalar> fill) {
  return add(op::Mask{axis, fill}, {x, length}).result();
}

Value GraphBuilder::append(Value x, Value length, Value more, Value count, int axis) {
  return add(op::Append{axis}, {x, length, more, count}).result();
}

Value GraphBuilder::gather(Value data, Value indices, int axis, int batchAxes) {
  return add(op::Gather{axis, batchAxes}, {data, indices}).result();
}

Value GraphBuilder::scatter(Value data, Value indices, Value updates, std::optional<Combiner> combiner, Value count) {
  Values operands{data, indices, updates};
  if (count) operands.push_back(count);
  return add(op::Scatter{combiner}, std::move(operands)).result();
}

Value GraphBuilder::mapAll(Values operands, const std::function<Expr(std::span<const Expr>)>& body) {
  Shape shape;
  std::vector<Expr> arguments;
  for (Value operand : operands) {
    shape = broadcastShapes(shape, operand.shape());
    arguments.push_back(Expr::argument(static_cast<int>(arguments.size()), operand.dtype()));
  }
  Expr expr = body(arguments);
  if (expr.op() == ScalarOp::Argument) {
    const Value chosen = operands.at(expr.argumentIndex());
    if (chosen.shape() == shape) return chosen;
  }
  for (Value& operand : operands) operand = withRank(operand, static_cast<int>(shape.size()));
  return add(op::Map{std::move(expr)}, std::move(operands)).result();
}

Value GraphBuilder::cast(Value x, DType dtype) {
  return map([&](const Expr& element) { return ingot::cast(dtype, element); }, x);
}

Value GraphBuilder::reduce(Value x, Combiner combiner, Dims axes, std::optional<DType> accumulator) {
  const DType dtype = accumulator.value_or(x.dtype());
  if (axes.empty()) return cast(x, dtype);
  std::ranges::sort(axes);
  return add(op::Reduce{combiner, std::move(axes), dtype, noEpilogue(dtype)}, {x}).result();
}

Value GraphBuilder::reduceWindow(Value x, Combiner combiner, std::vector<WindowAxis> window,
                                 std::optional<DType> accumulator) {
  const DType dtype = accumulator.value_or(x.dtype());
  if (window == std::vector<WindowAxis>(x.rank())) return cast(x, dtype);
  return add(op::ReduceWindow{combiner, std::move(window), dtype, noEpilogue(dtype)}, {x}).result();
}

Value GraphBuilder::conv(Value x, Value filter, std::array<WindowAxis, 2> window, int64_t groups, Product product) {
  return add(op::Conv{window, groups, product, noEpilogue(product.accumulator)}, {x, filter}).result();
}

Value GraphBuilder::matmul(Value a, Value filter, Product product) {
  if (a.rank() >= 2 && filter.rank() >= 2) {
    a = withRank(a, filter.rank());
    filter = withRank(filter, a.rank());
  }
  return add(op::MatMul{product, noEpilogue(product.accumulator)}, {a, filter}).result();
}

Value GraphBuilder::normalize(Value x, int axis, double epsilon, bool centered) {
  return add(op::Normalize{axis, epsilon, centered, noEpilogue(x.dtype())}, {x}).result();
}

Value GraphBuilder::cumulate(Value x, Combiner combiner, int axis) {
  return add(op::Cumulate{combiner, axis}, {x}).result();
}

Value GraphBuilder::softmax(Value x, int axis, bool logarithm) {
  return add(op::Softmax{axis, logarithm}, {x}).result();
}

std::pair<Value, Value> GraphBuilder::topK(Value x, int axis, int64_t k, bool largest) {
  const Node& node = add(op::TopK{axis, k, largest}, {x});
  return {node.result(0), node.result(1)};
}

}  // namespace ingot
