#include "optimize/passes/tie_embeddings.h"

#include <unordered_map>

#include "graph/reference/reference.h"
#include "optimize/formula.h"
#include "support/arithmetic.h"

namespace ingot::passes {
namespace {

/// As wide as the widest tile of one row.
constexpr int64_t panelWidth = 64;

/// The constant [words, depth] of which the node looks up rows, if it is large enough to repay the code.
const Tensor* embeddingsOf(const Node& node) {
  constexpr int64_t fewestBytes = 1 << 16;
  const auto* gather = node.as<op::Gather>();
  const Tensor* table = gather && gather->axis == 0 ? node.operands[0].constant() : nullptr;
  const bool suits = table && table->type().rank() == 2 && table->shape()[0] >= 4 * panelWidth &&
                     table->type().bytes() >= fewestBytes && table->elements() < INT32_MAX / 2;
  return suits ? table : nullptr;
}

bool projectsOnto(const Node& node, const Tensor& table) {
  if (!node.as<op::MatMul>() || !hasPlainEpilogue(node) || !isFloat(productOf(node).accumulator)) return false;
  const Tensor* filter = node.operands[1].constant();
  const Shape shape{table.shape()[1], table.shape()[0]};
  return filter && filter->dtype() == table.dtype() && filter->elements() == table.elements() &&
         filter->shape().back() == shape[1] && node.operands[0].shape().back() == shape[0] &&
         filter->reshaped(shape) == reference::transpose(table, {1, 0});
}

/// [panels, depth, panelWidth]
Tensor panelsOf(const Tensor& table) {
  const int64_t words = roundUp(table.shape()[0], panelWidth);
  const int64_t depth = table.shape()[1];
  const op::Pad pad{{0, 0}, {words - table.shape()[0], 0}, Scalar::ofInteger(table.dtype(), 0)};
  const Tensor padded = words == table.shape()[0] ? table : reference::pad(table, pad, {words, depth});
  return reference::transpose(padded.reshaped({words / panelWidth, panelWidth, depth}), {0, 2, 1});
}

Value lookUpInPanels(Rewriter& rewriter, const Node& gather, const Tensor& panels) {
  const int64_t words = gather.operands[0].shape()[0];
  const int64_t depth = panels.shape()[1];
  Shape column = gather.operands[1].shape();
  column.push_back(1);
  const auto place = [&](const Expr& index, const Expr& k) {
    const Expr word = cast(DType::I32, clamp(index, 0, words - 1));
    const Expr within = word & (panelWidth - 1);
    // An index that was out of range stays so.
    return select(equal(cast(index.dtype(), word), index), (word - within) * depth + k * panelWidth + within, -1);
  };
  const Value places =
      rewriter.map(place, rewriter.reshape(gather.operands[1], column), rewriter.iota({DType::I32, {depth}}, 0));
  return rewriter.gather(rewriter.constant(panels.reshaped({panels.elements()})), places, 0);
}

Value multiplyByPanels(Rewriter& rewriter, const Node& product, const Tensor& panels) {
  Shape shape = product.operands[0].shape();
  const int rank = product.results[0].rank();
  shape.insert(shape.end() - 2, 1);
  const Value sums =
      rewriter.matmul(rewriter.reshape(product.operands[0], shape), rewriter.constant(panels), productOf(product));
  Dims order = identityPermutation(rank + 1);
  std::swap(order[rank - 2], order[rank - 1]);
  shape = product.results[0].shape;
  const int64_t words = std::exchange(shape.back(), panels.shape()[0] * panelWidth);
  return rewriter.sliceAxis(rewriter.reshape(rewriter.transpose(sums, order), shape), rank - 1, 0, words);
}

}  // namespace

Graph tieEmbeddings(const Graph& graph) {
  Uses uses(graph);
  std::unordered_map<const Node*, Tensor> panelsOfUser;
  for (const auto& lookup : graph.nodes) {
    const Tensor* table = embeddingsOf(*lookup);
    if (!table || panelsOfUser.contains(lookup.get())) continue;
    std::vector<const Node*> users;
    for (const auto& node : graph.nodes) {
      if (projectsOnto(*node, *table)) users.push_back(node.get());
    }
    if (users.empty()) continue;
    for (const Node* user : uses.users(*lookup->operands[0].node)) {
      if (embeddingsOf(*user) == table) users.push_back(user);
    }
    const Tensor panels = panelsOf(*table);
    for (const Node* user : users) panelsOfUser.emplace(user, panels);
  }
  return rewrite(graph, std::move(uses), [&](Rewriter& rewriter, const Node& node) -> Replacement {
    const auto found = panelsOfUser.find(&rewriter.original());
    if (found == panelsOfUser.end()) return {};
    return (node.as<op::Gather>() ? lookUpInPanels : multiplyByPanels)(rewriter, node, found->second);
  });
}

}  // namespace ingot::passes
