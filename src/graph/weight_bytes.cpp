#include "graph/weight_bytes.h"

namespace ingot {

int64_t weightBytesOf(const Graph& graph) {
  int64_t bytes = 0;
  for (const auto& node : graph.nodes) {
    if (node->as<op::Constant>()) bytes += node->results[0].bytes();
    if (const auto* loop = node->as<op::Loop>()) bytes += weightBytesOf(*loop->body);
    if (const auto* choice = node->as<op::If>()) {
      bytes += weightBytesOf(*choice->thenBranch) + weightBytesOf(*choice->elseBranch);
    }
  }
  return bytes;
}

}  // namespace ingot
