#include "kernels/attention/pattern.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "kernels/loops/effort.h"

namespace ingot {
namespace {

constexpr size_t longestAttention = 12;

/// A constant filter is a layer's weights, which are better packed when compiling.
bool multipliesFloatActivations(const Node& node) {
  const auto* matmul = node.as<op::MatMul>();
  const auto isFloats = [](Value x) { return x.dtype() == DType::F32 && x.type().elements() > 0; };
  return matmul && matmul->product == Product{} && isFloats(node.operands[0]) && isFloats(node.operands[1]) &&
         !node.operands[1].stored();
}

bool isSoftmaxOfRows(const Node& node) {
  const auto* softmax = node.as<op::Softmax>();
  return softmax && !softmax->logarithm && softmax->axis == node.results[0].rank() - 1 &&
         node.results[0].dtype == DType::F32;
}

/// Whether each row of the result comes from that row of `x`.
bool keepsRows(const Node& node, Value x) {
  const Shape& shape = node.results[0].shape;
  if (node.as<op::Reshape>()) return x.rank() > 0 && x.shape().back() == shape.back();
  return (node.as<op::Map>() || isSoftmaxOfRows(node)) && x.shape() == shape;
}

class AttentionFinder {
 public:
  AttentionFinder(const Graph& graph, std::span<const Node* const> order,
                  const std::function<bool(const Node&)>& isFree, const KernelOptions& options)
      : isFree_(isFree), options_(options) {
    for (const Port& output : graph.outputs) users_[output.value].insert(nullptr);
    for (const State& state : graph.states) users_[state.next].insert(nullptr);
    for (const Node* node : order) {
      for (const Value operand : node->operands) users_[operand].insert(node);
    }
  }

  std::optional<Attention> endingAt(const Node& last) {
    if (!multipliesFloatActivations(last) || !isFree_(last)) return std::nullopt;
    const Value weights = last.operands[0];
    std::vector nodes{&last};
    if (std::ranges::count(last.operands, weights) > 1 || !traceBack(weights, nodes)) return std::nullopt;
    std::ranges::reverse(nodes);

    const Shape& scores = nodes.front()->results[0].shape;
    const Shape& result = last.results[0].shape;
    const bool hasSameRows = scores.end()[-2] == result.end()[-2] &&
                             elementCount(scores) / scores.back() == elementCount(result) / result.back();
    // Shorter rows are better taken several to a vector.
    if (!hasSameRows || scores.back() < 16) return std::nullopt;

    Attention attention{.nodes = nodes};
    RowFormula* formula = &attention.scores;
    for (size_t i = 0; i + 1 < nodes.size(); ++i) {
      if (nodes[i]->as<op::Softmax>()) formula = &attention.weights;
      if (expressionOf(nodes[i]->op)) formula->append(*nodes[i], i > 0 ? nodes[i - 1]->result() : Value());
    }
    attention.result.append(last, {});
    if (!suitsVectors(attention.scores) || !suitsVectors(attention.weights) || !suitsVectors(attention.result))
      return std::nullopt;
    taken_.insert(&last);
    return attention;
  }

 private:
  /// Adds the nodes from that of `x` back to the first product, if there is a way with one softmax.
  bool traceBack(Value x, std::vector<const Node*>& nodes) const {
    const Node& node = *x.node;
    if (nodes.size() == longestAttention || users_.at(x).size() > 1 || taken_.contains(&node) || !isFree_(node))
      return false;
    nodes.push_back(&node);
    if (multipliesFloatActivations(node) &&
        std::ranges::count_if(nodes, [](const Node* step) { return isSoftmaxOfRows(*step); }) == 1) {
      return true;
    }
    for (const Value operand : node.operands) {
      if (keepsRows(node, operand) && traceBack(operand, nodes)) return true;
    }
    nodes.pop_back();
    return false;
  }

  bool suitsVectors(const RowFormula& formula) const {
    const auto rescales = [](const Expr& part) {
      return part.op() == ScalarOp::RescaleOnce || part.op() == ScalarOp::RescaleTwice;
    };
    return effortOf(formula.expr, options_).lanes > 1 && std::ranges::none_of(partsOf(formula.expr), rescales);
  }

  const std::function<bool(const Node&)>& isFree_;
  const KernelOptions& options_;
  /// Null stands for the graph's caller.
  std::unordered_map<Value, std::unordered_set<const Node*>> users_;
  std::unordered_set<const Node*> taken_;
};

}  // namespace

std::vector<std::string> Attention::sources() const {
  std::vector<std::string> names;
  for (const Node* node : nodes) {
    for (const std::string& name : node->sources) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  return names;
}

std::vector<Attention> findAttention(const Graph& graph, std::span<const Node* const> order,
                                     const std::function<bool(const Node&)>& isFree, const KernelOptions& options) {
  if (!options.target.core().caches || options.target.lanes(DType::F32) == 1) return {};
  if (std::ranges::none_of(order, [](const Node* node) { return isSoftmaxOfRows(*node); })) return {};
  AttentionFinder finder(graph, order, isFree, options);
  std::vector<Attention> found;
  for (const Node* node : order) {
    if (std::optional<Attention> attention = finder.endingAt(*node)) found.push_back(std::move(*attention));
  }
  return found;
}

}  // namespace ingot
