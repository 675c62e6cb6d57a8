#include "graph/graph.h"

#include <algorithm>
#include <limits>

namespace ingot {
namespace {

constexpr int64_t largestCount = std::numeric_limits<int64_t>::max();

int64_t saturatedProduct(int64_t a, int64_t b) { return b != 0 && a > largestCount / b ? largestCount : a * b; }

}  // namespace

std::vector<Value> Node::allResults() const {
  std::vector<Value> values;
  for (int index = 0; index < std::ssize(results); ++index) values.push_back(result(index));
  return values;
}

int64_t countMacs(const Node& node) {
  if (node.as<op::Conv>()) {
    const Shape& filter = node.operands[1].shape();
    return saturatedProduct(node.results[0].elements(), filter[0] * filter[1] * filter[2]);
  }
  if (node.as<op::MatMul>() || node.as<op::BlockMatMul>())
    return saturatedProduct(node.results[0].elements(), node.operands[0].shape().back());
  if (const auto* loop = node.as<op::Loop>()) return saturatedProduct(countMacs(*loop->body), loop->trips);
  if (const auto* choice = node.as<op::If>())
    return std::max(countMacs(*choice->thenBranch), countMacs(*choice->elseBranch));
  return 0;
}

int64_t countMacs(const Graph& graph) {
  int64_t total = 0;
  for (const auto& node : graph.nodes) total += std::min(countMacs(*node), largestCount - total);
  return total;
}

}  // namespace ingot
