#include "graph/interpreter.h"

#include <algorithm>
#include <cmath>

#include "graph/block_weights.h"
#include "graph/custom_call.h"
#include "graph/forest.h"
#include "graph/reference/reference.h"
#include "graph/seals.h"
#include "graph/tensor_buffer.h"
#include "support/error.h"
#include "support/folding_budget.h"
#include "support/overloaded.h"

namespace ingot {
namespace {

using Tensors = std::vector<Tensor>;

constexpr double overheadOfNode = 32;

/// Whether its result needs no `TensorBuffer`.
bool sharesBytes(const Node& node) { return node.as<op::Constant>() || node.as<op::Reshape>(); }

/// Roughly the number of elements that computing the node touches, bodies aside.
double workOf(const Node& node) {
  constexpr double macsPerElement = 16;
  double elements = 0;
  for (const TensorType& result : node.results) elements += static_cast<double>(result.elements());
  if (sharesBytes(node)) return overheadOfNode;
  if (node.as<op::Reduce>() || node.as<op::TopK>()) elements += static_cast<double>(node.operands[0].type().elements());
  if (node.as<op::Conv>() || node.as<op::MatMul>() || node.as<op::BlockMatMul>())
    elements += static_cast<double>(countMacs(node)) / macsPerElement;
  if (const auto* fourier = node.as<op::Fourier>()) elements *= 1 + std::log2(static_cast<double>(fourier->length));
  if (const auto* trees = node.as<op::Trees>())
    elements += static_cast<double>(node.results[0].shape[0]) * static_cast<double>(trees->forest->splitCount());
  if (const auto* reduce = node.as<op::ReduceWindow>()) {
    for (size_t axis = 0; axis < reduce->window.size(); ++axis) {
      elements *=
          static_cast<double>(std::clamp<int64_t>(node.operands[0].shape()[axis], 1, reduce->window[axis].size));
    }
  }
  return overheadOfNode + elements;
}

double mostWorkWorthFolding(const Node& node) {
  double work = limits::foldingStepsOfNode;
  for (const Value operand : node.operands) work += 4 * static_cast<double>(operand.type().elements());
  return work;
}

/// The result of a primitive that has just one, before its epilogue.
Tensor compute(const Node& node, std::span<const Tensor> x) {
  const Shape& shape = node.results[0].shape;
  return std::visit(Overloaded{
                        [&](const op::Constant& op) { return op.value; },
                        [&](const op::Iota& op) { return reference::iota(op); },
                        [&](const op::Reshape&) { return x[0].reshaped(shape); },
                        [&](const op::Transpose& op) { return reference::transpose(x[0], op.permutation); },
                        [&](const op::Slice& op) { return reference::slice(x[0], op); },
                        [&](const op::Broadcast&) { return reference::broadcast(x[0], shape); },
                        [&](const op::Pad& op) { return reference::pad(x[0], op, shape); },
                        [&](const op::Concat& op) { return reference::concat(x, op.axis, shape); },
                        [&](const op::Mask& op) { return reference::mask(x[0], x[1], op); },
                        [&](const op::Append& op) { return reference::append(x, op.axis); },
                        [&](const op::Gather& op) { return reference::gather(x[0], x[1], op, shape); },
                        [&](const op::Scatter& op) { return reference::scatter(x, op); },
                        [&](const op::Map& op) { return evaluate(op.body, x); },
                        [&](const op::Reduce& op) { return reference::reduce(x[0], op, shape); },
                        [&](const op::ReduceWindow& op) { return reference::reduceWindow(x[0], op, shape); },
                        [&](const op::Cumulate& op) { return reference::cumulate(x[0], op); },
                        [&](const op::Conv& op) { return reference::conv(x[0], x[1], op, shape); },
                        [&](const op::MatMul& op) { return reference::matmul(x[0], x[1], op.product, shape); },
                        [&](const op::BlockMatMul& op) {
                          return reference::matmul(effectiveInput(op, x[0]), expandedWeights(op, x[1], x[2], x[3]), {},
                                                   shape);
                        },
                        [&](const op::Softmax& op) { return reference::softmax(x[0], op); },
                        [&](const op::Normalize& op) { return reference::normalize(x[0], op); },
                        [&](const op::Fourier& op) { return reference::fourier(x, op, node.results[0]); },
                        [&](const op::Trees& op) { return reference::trees(x[0], *op.forest, shape); },
                        [&](const auto&) -> Tensor { internalError("the primitive does not compute one result"); },
                    },
                    node.op);
}

/// Evaluates nodes and graphs, and refuses as `Unsupported` to go beyond its budget of work.
class Evaluator {
 public:
  explicit Evaluator(double budget = FoldingBudget::unlimited) : budget_(budget) {}

  Tensors run(const Node& node, std::span<const Tensor> operands) {
    spend(workOf(node));
    if (const auto* custom = node.as<op::Custom>()) {
      unsupported("the interpreter cannot compute the custom operator '{}'", custom->call->type);
    }
    if (const auto* loop = node.as<op::Loop>()) return runLoop(*loop, node.results, operands);
    if (const auto* choice = node.as<op::If>()) {
      return run(operands[0].at(0).bits() ? *choice->thenBranch : *choice->elseBranch, operands.subspan(1));
    }
    if (node.results[0].elements() == 0) {
      Tensors results;
      for (const TensorType& type : node.results) results.emplace_back(type, SharedBytes());
      return results;
    }
    if (const auto* slide = node.as<op::Slide>()) return reference::slide(operands, *slide);
    if (const auto* topK = node.as<op::TopK>()) return reference::topK(operands[0], *topK, node.results[0].shape);
    Tensors results{compute(node, operands)};
    const Expr* epilogue = epilogueOf(node.op);
    if (!epilogue) return results;
    results.insert(results.end(), operands.begin() + ownOperandCount(node.op), operands.end());
    return {evaluate(*epilogue, results)};
  }

  /// Takes the inputs and then the states; gives the outputs and then the next states.
  Tensors run(const Graph& graph, std::span<const Tensor> arguments) {
    std::vector<Tensors> results(graph.nodes.size());
    std::vector<Value> wanted;
    auto argument = arguments.begin();
    for (const Port& input : graph.inputs) results[input.value.node->id] = {*argument++};
    for (const State& state : graph.states) results[state.current.node->id] = {*argument++};
    for (const Port& output : graph.outputs) wanted.push_back(output.value);
    for (const State& state : graph.states) wanted.push_back(state.next);

    std::vector<int> usesLeft(graph.nodes.size());
    for (Value value : wanted) ++usesLeft[value.node->id];
    for (const auto& node : graph.nodes) {
      for (Value operand : node->operands) ++usesLeft[operand.node->id];
    }
    const auto take = [&](const std::vector<Value>& values) {
      Tensors tensors;
      for (Value value : values) {
        tensors.push_back(results[value.node->id][value.index]);
        if (--usesLeft[value.node->id] == 0) results[value.node->id].clear();
      }
      return tensors;
    };
    for (const auto& node : graph.nodes) {
      if (!node->as<op::Input>()) results[node->id] = run(*node, take(node->operands));
    }
    return take(wanted);
  }

  double spent() const { return spent_; }

 private:
  void spend(double work) {
    if (spent_ + work > budget_) unsupported("the computation is too long to do while compiling");
    spent_ += work;
    FoldingBudget::spend(work);
  }

  Tensors runLoop(const op::Loop& loop, const std::vector<TensorType>& types, std::span<const Tensor> operands) {
    std::vector<TensorBuffer> collected(types.begin() + loop.carried, types.end());
    Tensors arguments(1);
    arguments.insert(arguments.end(), operands.begin(), operands.end());
    for (int64_t trip = 0; trip < loop.trips && (!loop.conditional || arguments[1].at(0).bits()); ++trip) {
      spend(static_cast<double>(loop.body->nodes.size()));
      arguments[0] = Tensor::filled({}, Scalar::ofInteger(DType::I32, trip));
      const Tensors outputs = run(*loop.body, arguments);
      std::copy_n(outputs.begin(), loop.carried, arguments.begin() + 1);
      for (size_t i = 0; i < collected.size(); ++i) {
        const Tensor& row = outputs[loop.carried + i];
        std::ranges::copy(row.data().span(), collected[i].address(trip * row.elements()));
      }
    }
    Tensors results(arguments.begin() + 1, arguments.begin() + 1 + loop.carried);
    for (TensorBuffer& buffer : collected) results.push_back(std::move(buffer).finish());
    return results;
  }

  double budget_;
  double spent_ = 0;
};

}  // namespace

Tensors evaluate(const Node& node, std::span<const Tensor> operands) {
  ensure(std::ranges::equal(operands, node.operands, {}, &Tensor::type, &Value::type),
         "the operands do not suit the node");
  return Evaluator().run(node, operands);
}

std::optional<Tensors> evaluateIfCheap(const Node& node, std::span<const Tensor> operands) {
  // The number of nodes has its own limit, so their overhead does not come out of the share.
  Evaluator evaluator(std::min(mostWorkWorthFolding(node), overheadOfNode + FoldingBudget::offerForEvaluation()));
  std::optional<Tensors> results;
  try {
    results = evaluator.run(node, operands);
    const std::optional<Seal> seal = sealOfResult(node, operands);
    for (Tensor& result : *results) result = result.withSeal(seal);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Unsupported) throw;
    FoldingBudget::check();
  }
  FoldingBudget::countEvaluation(std::max(evaluator.spent() - overheadOfNode, 0.0));
  return results;
}

std::optional<double> stepsToFold(const Node& node) {
  double steps = workOf(node);
  if (node.as<op::Custom>() || steps > mostWorkWorthFolding(node)) return std::nullopt;
  if (sharesBytes(node)) return steps;
  for (const TensorType& result : node.results) steps += TensorBuffer::stepsFor(result);
  return steps;
}

Interpreter::Interpreter(const Graph& graph) : graph_(graph) {
  for (const State& state : graph.states) states_.push_back(state.initial);
}

Tensors Interpreter::run(std::span<const Tensor> inputs) {
  if (inputs.size() != graph_.inputs.size())
    invalid("the model takes {} inputs, not {}", graph_.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Port& port = graph_.inputs[i];
    if (inputs[i].type() != port.value.type()) {
      invalid("the input '{}' must be {}, not {}", port.name, toString(port.value.type()), toString(inputs[i].type()));
    }
  }
  Tensors arguments(inputs.begin(), inputs.end());
  arguments.insert(arguments.end(), states_.begin(), states_.end());
  Tensors results = Evaluator().run(graph_, arguments);
  states_.assign(results.begin() + std::ssize(graph_.outputs), results.end());
  results.resize(graph_.outputs.size());
  for (Tensor& output : results) output = output.withSeal({});
  return results;
}

}  // namespace ingot
