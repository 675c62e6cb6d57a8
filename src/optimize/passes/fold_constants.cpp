#include "optimize/passes/fold_constants.h"

#include <algorithm>

#include "optimize/formula.h"
#include "support/error.h"

namespace ingot::passes {
namespace {

constexpr int64_t alwaysFoldedBytes = 4096;
constexpr int mostCheapCost = 9;

bool isCheap(const Node& node) {
  if (const auto* map = node.as<op::Map>()) return totalCostOf(map->body) <= mostCheapCost;
  return node.as<op::Iota>() || node.as<op::Broadcast>() || node.as<op::Pad>() || node.as<op::Concat>() ||
         node.as<op::Reshape>() || node.as<op::Transpose>() || node.as<op::Slice>();
}

/// Kernels do far better if these operands are constants.
bool wantsConstant(const Node& user, const Node& node) {
  const bool prepares = user.as<op::Conv>() || user.as<op::MatMul>() || user.as<op::Gather>() || user.as<op::Scatter>();
  return prepares && user.operands[1].node == &node;
}

class Folder {
 public:
  Replacement operator()(Rewriter& rewriter, const Node& node) {
    if (node.as<op::Constant>()) return {};
    const std::optional<int64_t> stored = storedElements(node);
    if (!stored) return {};
    const auto wanted = [&](const Node* user) { return wantsConstant(*user, rewriter.original()); };
    if (isCheap(node) && node.results[0].bytes() > alwaysFoldedBytes && node.results[0].elements() > 2 * *stored &&
        std::ranges::none_of(rewriter.originalUses().users(rewriter.original()), wanted)) {
      deferred_[&node] = *stored;
      return {};
    }
    return fold(rewriter, node);
  }

 private:
  /// The size of the constants that decide the node, if they do.
  std::optional<int64_t> storedElements(const Node& node) const {
    constexpr int64_t limit = int64_t{1} << 60;
    int64_t total = 0;
    for (Value operand : node.operands) {
      const auto deferred = deferred_.find(operand.node);
      if (!operand.constant() && deferred == deferred_.end()) return std::nullopt;
      total = std::min(total + (operand.constant() ? operand.type().elements() : deferred->second), limit);
    }
    return total;
  }

  static Values fold(Rewriter& rewriter, const Node& node) {
    Values constants;
    try {
      for (Value result : node.allResults()) {
        const std::optional<Tensor> contents = rewriter.evaluate(result);
        if (!contents) return {};
        constants.push_back(rewriter.constant(*contents));
      }
    } catch (const Error& error) {
      // An index is out of range. That is for the inference to report, if it ever gets here.
      if (error.kind() != Error::Kind::Invalid) throw;
      return {};
    }
    return constants;
  }

  std::unordered_map<const Node*, int64_t> deferred_;
};

}  // namespace

Graph foldConstants(const Graph& graph) { return rewrite(graph, Folder()); }

}  // namespace ingot::passes
