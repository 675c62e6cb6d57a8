#include "optimize/unused_inputs.h"

#include "optimize/rewriter.h"

namespace ingot {

Graph dropUnusedInputs(Graph graph) {
  const passes::Uses uses(graph);
  std::erase_if(graph.inputs, [&](const Port& input) { return uses.count(input.value) == 0; });
  return passes::rewrite(graph, nullptr);
}

}  // namespace ingot
