#include "graph/weight_bytes.h"

#include "graph/walks.h"

namespace ingot {

int64_t weightBytesOf(const Graph& graph) {
  int64_t bytes = 0;
  forEachNode(graph, [&](const Node& node) { bytes += node.as<op::Constant>() ? node.results[0].bytes() : 0; });
  return bytes;
}

}  // namespace ingot
