#include "schedule/graph_lowering.h"

#include "schedule/block_lowering.h"
#include "schedule/views.h"

namespace ingot {
namespace {

View addPlaceholder(ProgramBuilder& builder, std::vector<Placeholder>& list, const Port& port) {
  const TensorType& type = port.value.type();
  View view = addBuffer(builder.program(), port.name, Region::Mutable, type, builder.options().target.alignment());
  list.push_back({.name = port.name,
                  .type = type,
                  .quantization = port.quantization,
                  .buffer = view.buffer,
                  .varying = port.varying});
  return view;
}

}  // namespace

void lowerGraph(const Graph& graph, const RowPortNames& byRows, ProgramBuilder& builder) {
  Program& program = builder.program();
  BlockLowering lowering(graph, builder, 0);
  RowPortLowering rowPorts(graph, builder);

  for (const Port& input : graph.inputs) {
    lowering.bind(input.value, byRows.inputs.contains(input.name) ? rowPorts.addInput(input)
                                                                  : addPlaceholder(builder, program.inputs, input));
  }
  for (const State& state : graph.states) {
    View view;
    if (state.next.node->as<op::Slide>() && state.next.node->operands[0] == state.current) {
      view = lowering.addSlidingState(state);
    } else {
      view = addPlaceholder(builder, program.states, {state.name, state.current, {}, state.varying});
      lowering.bind(state.current, view);
      lowering.carry(state.next, view);
    }
    if (const std::optional<Scalar> uniform = state.initial.uniformValue()) {
      builder.fill(program.reset, *uniform, view, {state.name});
    } else {
      builder.copy(program.reset, builder.kernelConstant(state.initial), view, {state.name});
    }
  }
  for (const Port& output : graph.outputs) {
    const auto [value, place] = byRows.outputs.contains(output.name)
                                    ? rowPorts.addOutput(output)
                                    : std::pair(output.value, addPlaceholder(builder, program.outputs, output));
    lowering.deliver(value, place);
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) program.inputs[i].streaming = graph.inputs[i].streaming;
  for (size_t i = 0; i < graph.outputs.size(); ++i) program.outputs[i].streaming = graph.outputs[i].streaming;
  program.inference = std::move(lowering).lower();
  rowPorts.insertCalls();
}

}  // namespace ingot
