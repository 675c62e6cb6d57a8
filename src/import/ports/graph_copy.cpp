#include "import/ports/graph_copy.h"

#include "graph/tensor_names.h"
#include "graph/walks.h"

namespace ingot {

void GraphCopy::copyNodes(const std::function<Value(const Node&)>& replace) {
  for (const State& state : original_.states) bind(state.current, addState(state.name, state.initial));
  const NodeSet live = neededNodes(original_);
  for (const auto& node : original_.nodes) {
    if (!live[node->id] || node->as<op::Input>()) continue;
    setSources(node->sources);
    Values operands;
    for (const Value operand : node->operands) operands.push_back(of(operand));
    const Value replacement = replace(*node);
    const Values results = replacement ? Values{replacement} : add(node->op, operands).allResults();
    for (int i = 0; i < std::ssize(results); ++i) {
      bind(node->result(i), results[i]);
      if (results[i].type() == node->results[i]) giveName(results[i], modelNameOf(original_, node->result(i)));
    }
  }
  for (const State& state : original_.states) updateState(of(state.current), of(state.next));
}

}  // namespace ingot
