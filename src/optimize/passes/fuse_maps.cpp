#include "optimize/passes/fuse_maps.h"

#include <algorithm>
#include <unordered_set>

#include "optimize/algebra.h"
#include "optimize/formula.h"
#include "optimize/fusion_limits.h"

namespace ingot::passes {
namespace {

/// Whether `user` reads each element of the map once, and only in its formula.
bool canInline(const Node& map, const Node& user) {
  return expressionOf(user.op) && user.results[0].shape == map.results[0].shape &&
         std::ranges::count(ownOperands(user), map.result()) == 0;
}

bool widensCheaply(const Node& map) {
  constexpr int mostCost = 4;
  int64_t bytesRead = 0;
  for (Value operand : map.operands) bytesRead += operand.stored() ? 0 : operand.type().bytes();
  return bytesRead * 2 <= map.results[0].bytes() && totalCostOf(map.as<op::Map>()->body) <= mostCost;
}

/// Decides, from the outputs back, which maps are inlined.
class Plan {
 public:
  explicit Plan(const Graph& graph) : uses_(graph), groups_(graph.nodes.size()), inlined_(graph.nodes.size()) {
    for (size_t id = graph.nodes.size(); id-- > 0;) {
      const Node& node = *graph.nodes[id];
      if (expressionOf(node.op) && uses_.isLive(node)) place(node);
    }
  }

  bool isInlined(const Node& node) const { return inlined_[node.id]; }

 private:
  /// The nodes that become one.
  struct Group {
    int operations = 0;
    std::unordered_set<Value> arguments;
  };

  void place(const Node& node) {
    const std::span<const Node* const> users = uses_.users(node);
    const bool inlinable =
        node.as<op::Map>() && !uses_.escapes(node) &&
        std::ranges::all_of(users, [&](const Node* user) { return canInline(node, *user) && groups_[user->id]; });
    const auto allUsers = [&](const auto& holds) {
      return std::ranges::all_of(users, [&](const Node* user) { return holds(groups_[user->id]); });
    };
    if (inlinable && allUsers([&](const auto& group) { return hasRoom(*group, node); })) {
      const std::shared_ptr<Group>& first = groups_[users[0]->id];
      if (allUsers([&](const auto& group) { return group == first; })) {
        inlined_[node.id] = true;
        groups_[node.id] = first;
        return join(*first, node);
      }
      if (widensCheaply(node)) {
        // It has no group, so nothing is inlined into it.
        inlined_[node.id] = true;
        for (const Node* user : users) join(*groups_[user->id], node);
        return;
      }
    }
    groups_[node.id] = std::make_shared<Group>();
    join(*groups_[node.id], node);
  }

  static bool hasRoom(const Group& group, const Node& map) {
    const auto added =
        std::ranges::count_if(map.operands, [&](Value operand) { return !group.arguments.contains(operand); });
    return group.operations + countOperations(map.as<op::Map>()->body) <= maxFusedOperations &&
           std::ssize(group.arguments) - 1 + added <= maxFusedArguments;
  }

  static void join(Group& group, const Node& node) {
    group.operations += countOperations(*expressionOf(node.op));
    group.arguments.erase(node.result());
    group.arguments.insert(node.operands.begin() + ownOperandCount(node.op), node.operands.end());
  }

  Uses uses_;
  std::vector<std::shared_ptr<Group>> groups_;
  std::vector<bool> inlined_;
};

}  // namespace

Graph fuseMaps(const Graph& graph) {
  const Plan plan(graph);
  return rewrite(graph, [&](Rewriter& rewriter, const Node& node) -> Replacement {
    std::unordered_set<Value> inlined;
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (plan.isInlined(*rewriter.original().operands[i].node) && madeBy<op::Map>(node.operands[i]))
        inlined.insert(node.operands[i]);
    }
    if (inlined.empty()) return {};
    Formula formula = Formula::of(node);
    formula.replaceArguments([&](Value value) {
      if (!inlined.contains(value)) return formula.argumentFor(value);
      rewriter.absorb(*value.node);
      return formula.include(Formula::of(*value.node));
    });
    formula.expr = simplify(formula.expr);
    return withFormula(rewriter, node, formula);
  });
}

}  // namespace ingot::passes
