#include "graph/weight_bytes.h"

#include "graph/forest.h"
#include "graph/walks.h"

namespace ingot {

int64_t weightBytesOf(const Graph& graph) {
  int64_t bytes = 0;
  forEachNode(graph, [&](const Node& node) {
    if (node.as<op::Constant>()) bytes += node.results[0].bytes();
    if (const auto* trees = node.as<op::Trees>()) bytes += trees->forest->bytes(node.results[0].dtype);
  });
  return bytes;
}

}  // namespace ingot
