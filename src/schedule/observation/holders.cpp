#include "schedule/observation/holders.h"

#include "graph/tensor_names.h"
#include "schedule/calls.h"

namespace ingot {

void Holders::note(Program& program, const Block& block, const Graph& graph, Value value, const View& view) {
  SharedName name = modelNameOf(graph, value);
  if (!name || !view.advance.empty() || view.displacement) return;
  forEachCall(std::span(block).subspan(std::exchange(stepsSeen_, block.size())), [&](const Call& call) {
    for (size_t i = 0; i < call.outputs.size(); ++i) writers_[call.outputs[i].buffer] = {call.layer, i};
  });
  const auto found = writers_.find(view.buffer);
  if (found == writers_.end()) return;
  const auto [layer, output] = found->second;
  std::vector<HeldTensor>& tensors = program.layers[layer].tensors;
  // The names that one side has for a branch's result are wrong if the other side has run.
  if (value.node->as<op::If>())
    std::erase_if(tensors, [&](const HeldTensor& held) { return held.output == found->second.second; });
  tensors.push_back({std::move(name), output, view.offset, view.layout});
}

}  // namespace ingot
