// A pass is a function from graph to graph that treats bodies as opaque; the pipeline applies it to them as well.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "graph/builder.h"
#include "optimize/uses.h"

namespace ingot::passes {

using Values = std::vector<Value>;

/// The primitive that gives `value`, if it is of that kind.
template <typename Primitive>
const Primitive* madeBy(Value value) {
  return value.node->as<Primitive>();
}

/// The first operand of the node that gives `value`.
inline Value sourceOf(Value value) { return value.node->operands[0]; }

/// What stands for a node's results. With no values, the node stays.
struct Replacement {
  Replacement() = default;
  Replacement(Value value) : values(value ? 1 : 0, value) {}
  Replacement(Values values) : values(std::move(values)) {}

  Values values;
};

class Rewriter;
using Rule = std::function<Replacement(Rewriter&, const Node&)>;

/// Copies the live nodes in order, and shows each copy, whose operands are thus rewritten already, to `rule`.
/// The result has no dead nodes. Until the first change, a node is its own copy.
Graph rewrite(const Graph& graph, const Rule& rule);
/// For a pass that has needed the graph's uses already.
Graph rewrite(const Graph& graph, Uses uses, const Rule& rule);

/// The builder of the new graph. Added nodes get the sources of the node in hand.
class Rewriter : public GraphBuilder {
 public:
  /// The node in hand as it is in the old graph, to which analyses refer.
  const Node& original() const { return *original_; }
  const Uses& originalUses() const { return uses_; }
  /// Whether more than one use of this value of the new graph is to be expected.
  bool isShared(Value value) const;
  /// Nodes added from here on stand for `producer` too.
  void absorb(const Node& producer);
  /// As a constant, if it can be computed now.
  Value folded(Value value);

 private:
  friend Graph rewrite(const Graph& graph, Uses uses, const Rule& rule);

  Rewriter(const Graph& graph, Uses uses) : from_(graph), uses_(std::move(uses)), results_(uses_.numbers().count()) {}
  Graph run(const Rule& rule);
  const Node& copy(const Node& node);
  void apply(const Rule& rule, const Node& node);
  void bind(Value old, Value result);
  Value translate(Value old) const { return results_[uses_.numbers().of(old)]; }

  const Graph& from_;
  Uses uses_;
  Values results_;
  ValueNumbers newNumbers_;
  std::vector<int> expectedUses_;
  const Node* original_ = nullptr;
  std::vector<std::string> sources_;
  size_t copied_ = 0;
  bool changed_ = false;
};

/// Copies a body's nodes into `builder`, and gives its outputs.
Values inlineBody(GraphBuilder& builder, const Graph& body, std::span<const Value> arguments);

}  // namespace ingot::passes
