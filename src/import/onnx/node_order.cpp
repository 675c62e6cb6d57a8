#include "import/onnx/node_order.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "support/error.h"

namespace ingot::onnx {
namespace {

using Names = std::vector<std::string_view>;

/// The position of the node that computes each name.
using Producers = std::unordered_map<std::string_view, int>;
constexpr int given = -1;

[[noreturn]] void definedTwice(std::string_view name) { invalid("tensor '{}' is defined twice", name); }

Producers findProducers(const GraphProto& graph) {
  Producers producers;
  const auto define = [&](std::string_view name, int producer) {
    if (!name.empty() && !producers.emplace(name, producer).second) definedTwice(name);
  };
  for (const PortProto& input : graph.inputs) define(input.name, given);
  // An initializer may be an input too, and some exporters repeat one.
  std::unordered_map<std::string_view, std::string_view> stored;
  for (const TensorProto& initializer : graph.initializers) {
    const auto [first, isNew] = stored.emplace(initializer.name, initializer.message);
    if (!isNew && first->second != initializer.message) definedTwice(initializer.name);
    producers.emplace(initializer.name, given);
  }
  for (int position = 0; position < graph.nodes.size(); ++position) {
    for (const std::string_view output : graph.nodes[position].outputs) define(output, position);
  }
  return producers;
}

/// A depth-first walk that keeps its own stack, since a graph may be a very long chain.
class Walk {
 public:
  Walk(const GraphProto& graph, const Producers& producers)
      : graph_(graph), producers_(producers), marks_(graph.nodes.size()) {}

  void visit(Names names) {
    std::vector<std::pair<int, Names>> stack = {{given, std::move(names)}};
    while (!stack.empty()) {
      auto& [position, pending] = stack.back();
      if (pending.empty()) {
        finish(position);
        stack.pop_back();
        continue;
      }
      const std::string_view name = pending.back();
      pending.pop_back();
      if (const int next = enter(name); next != given) stack.emplace_back(next, namesUsedBy(graph_.nodes[next]));
    }
  }

  bool reached(int position) const { return marks_[position] == Mark::Done; }
  const std::vector<int>& order() const { return order_; }
  Names captures() const { return {captures_.begin(), captures_.end()}; }

 private:
  enum class Mark : uint8_t { New, Open, Done };

  int enter(std::string_view name) {
    if (name.empty()) return given;
    const auto found = producers_.find(name);
    if (found == producers_.end()) captures_.insert(name);
    if (found == producers_.end() || found->second == given || reached(found->second)) return given;
    if (marks_[found->second] == Mark::Open) invalid("the graph has a cycle through tensor '{}'", name);
    marks_[found->second] = Mark::Open;
    return found->second;
  }

  void finish(int position) {
    if (position == given) return;
    marks_[position] = Mark::Done;
    order_.push_back(position);
  }

  const GraphProto& graph_;
  const Producers& producers_;
  std::vector<Mark> marks_;
  std::vector<int> order_;
  std::set<std::string_view> captures_;
};

void markUnreadOutputs(GraphProto& graph) {
  const std::unordered_set<std::string_view> read = namesReadIn(graph);
  for (NodeProto& node : graph.nodes) {
    node.unreadOutputs.clear();
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].empty() && !read.contains(node.outputs[i])) node.unreadOutputs.push_back(i);
    }
  }
}

void markQuantizedLater(GraphProto& graph) {
  std::unordered_set<std::string_view> unrounded;
  for (const PortProto& output : graph.outputs) unrounded.insert(output.name);
  for (NodeProto& node : std::views::reverse(graph.nodes)) {
    node.isQuantizedLater =
        node.type == "QuantizeLinear" || std::ranges::none_of(node.outputs, [&](std::string_view name) {
          return !name.empty() && unrounded.contains(name);
        });
    if (node.isQuantizedLater) continue;
    for (const std::string_view name : namesUsedBy(node)) unrounded.insert(name);
  }
}

}  // namespace

Names namesUsedBy(const NodeProto& node) {
  Names names = node.inputs;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.graph) names.insert(names.end(), attribute.graph->captures.begin(), attribute.graph->captures.end());
  }
  return names;
}

std::unordered_set<std::string_view> namesReadIn(const GraphProto& graph) {
  std::unordered_set<std::string_view> read;
  for (const PortProto& output : graph.outputs) read.insert(output.name);
  for (const NodeProto& node : graph.nodes) {
    for (const std::string_view name : namesUsedBy(node)) read.insert(name);
  }
  return read;
}

void orderNodes(GraphProto& graph) {
  const Producers producers = findProducers(graph);
  Walk needed(graph, producers);
  for (const PortProto& output : graph.outputs) needed.visit({output.name});

  Walk inFileOrder(graph, producers);
  for (int position = 0; position < graph.nodes.size(); ++position) {
    if (needed.reached(position)) inFileOrder.visit(graph.nodes[position].outputs);
  }

  std::vector<NodeProto> nodes;
  for (const int position : inFileOrder.order()) nodes.push_back(std::move(graph.nodes[position]));
  graph.nodes = std::move(nodes);
  graph.captures = needed.captures();
  markUnreadOutputs(graph);
  markQuantizedLater(graph);
}

}  // namespace ingot::onnx
