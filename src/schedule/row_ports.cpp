#include "schedule/row_ports.h"

#include <algorithm>

#include "kernels/hooks.h"
#include "kernels/loops/nest.h"
#include "schedule/calls.h"
#include "schedule/views.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Reshapes and transposes, from a port inwards.
using Movements = std::vector<const Node*>;

bool onlyMoves(const Node& node) { return node.as<op::Reshape>() || node.as<op::Transpose>(); }

Movements movementsAfter(const Graph& graph, Value input) {
  Movements movements;
  for (const auto& node : graph.nodes) {
    if (std::ranges::find(node->operands, input) == node->operands.end()) continue;
    if (!onlyMoves(*node)) break;
    movements.push_back(&*node);
    input = node->result();
  }
  return movements;
}

Movements movementsBefore(Value output) {
  Movements movements;
  for (; onlyMoves(*output.node); output = output.node->operands[0]) movements.push_back(output.node);
  return movements;
}

/// The view one movement further from the port, if strides can express that.
std::optional<View> inwards(const View& view, const Node& movement, Hook hook) {
  const bool reads = hook == Hook::ReadRows;
  if (const auto* transpose = movement.as<op::Transpose>()) {
    return transposed(view, reads ? transpose->permutation : invertPermutation(transpose->permutation));
  }
  return reshaped(view, (reads ? movement.result() : movement.operands[0]).shape());
}

struct RowChoice {
  int axis = 0;
  /// The port's rows that make one of the layer's.
  int64_t together = 1;
};

/// The rows of the layer beyond the movements, as those of an image with its channels first. Failing that, those of the
/// first axis that has several.
RowChoice chooseRows(const TensorType& type, std::span<const Node* const> movements, Hook hook) {
  const Layout dense = Layout::dense(type);
  View view{.layout = dense};
  for (const Node* movement : movements) {
    const std::optional<View> next = inwards(view, *movement, hook);
    if (!next) break;
    view = *next;
  }
  const std::optional<int> inner = rowAxisOf(view.layout.type.shape);
  for (int axis = 0; inner && axis < type.rank(); ++axis) {
    const int64_t rows = view.layout.type.shape[*inner];
    const int64_t together = type.shape[axis] / rows;
    if (together * rows == type.shape[axis] && together * dense.strides[axis] == view.layout.strides[*inner]) {
      return {axis, together};
    }
  }
  return {rowAxisOf(type.shape).value_or(type.shape.back() > 1 ? type.rank() - 1 : 0)};
}

}  // namespace

View RowPortLowering::addInput(const Port& input) {
  return add(input, movementsAfter(graph_, input.value), Hook::ReadRows);
}

// A copy into the place has the shape of the value, so that shape should be the one whose rows are made in turn.
std::pair<Value, View> RowPortLowering::addOutput(const Port& output) {
  const Movements movements = movementsBefore(output.value);
  std::pair delivery(output.value, add(output, movements, Hook::WriteRows));
  for (const Node* movement : movements) {
    const std::optional<View> place = inwards(delivery.second, *movement, Hook::WriteRows);
    if (!place) break;
    delivery = {movement->operands[0], *place};
  }
  return delivery;
}

View RowPortLowering::add(const Port& port, std::span<const Node* const> movements, Hook hook) {
  const bool reads = hook == Hook::ReadRows;
  const TensorType& type = port.value.type();
  if (type.rank() == 0 || type.elements() == 0) {
    usageError("--{}-rows: '{}' is {}, which has no rows", reads ? "input" : "output", port.name, toString(type));
  }
  const auto [axis, together] = chooseRows(type, movements, hook);
  const int64_t rows = type.shape[axis] / together;
  const View matrix = builder_.activation({port.name}, {type.dtype, {rows, type.elements() / rows}});

  Program& program = builder_.program();
  std::vector<Placeholder>& list = reads ? program.inputs : program.outputs;
  const auto index = static_cast<int>(list.size());
  calls_.push_back(builder_.call(makePortRowsKernel(hook, index, matrix.layout.type, together, builder_.options()),
                                 std::vector(reads ? 0 : 1, matrix), {matrix}, {port.name}));
  program.layers.back().result = type;
  list.push_back({.name = port.name,
                  .type = type,
                  .quantization = port.quantization,
                  .buffer = addBuffer(program, port.name, Region::Mutable, {type.dtype, {0}}, 1).buffer,
                  .rows = PortRows{axis, index, calls_.back().layer}});

  Dims order = identityPermutation(type.rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  const Shape rowsFirst = Layout::dense(type).transposed(order).type.shape;
  return transposed(*reshaped(matrix, rowsFirst), invertPermutation(order));
}

void RowPortLowering::insertCalls() {
  Block& steps = builder_.program().inference;
  for (Call& call : calls_) {
    const int buffer = call.outputs[0].buffer;
    const auto uses = [&](const Step& step) { return touches(step, buffer); };
    const auto fills = [&](const Step& step) { return writes(step, buffer); };
    const auto place = call.kernel->facts().hook == Hook::ReadRows
                           ? std::ranges::find_if(steps, uses)
                           : std::find_if(steps.rbegin(), steps.rend(), fills).base();
    steps.insert(place, {std::move(call)});
  }
}

std::set<int> carriersOf(const Program& program, const Call& hook) {
  const bool reads = hook.kernel->facts().hook == Hook::ReadRows;
  std::vector<const Call*> conversions;
  forEachCall(program.inference, [&](const Call& call) {
    const KernelKind kind = call.kernel->facts().kind;
    if (kind == KernelKind::Copy || kind == KernelKind::Map) conversions.push_back(&call);
  });
  if (!reads) std::ranges::reverse(conversions);

  std::set<int> carriers{hook.outputs[0].buffer};
  for (const Call* call : conversions) {
    for (const View& input : call->inputs) {
      const auto [near, far] = reads ? std::pair(&input, &call->outputs[0]) : std::pair(&call->outputs[0], &input);
      const bool isAll = far->layout.type.elements() == hook.outputs[0].layout.type.elements();
      if (isAll && carriers.contains(near->buffer) && !program.isConstant(far->buffer)) carriers.insert(far->buffer);
    }
  }
  for (const auto* list : {&program.inputs, &program.outputs, &program.states}) {
    for (const Placeholder& port : *list) carriers.erase(port.buffer);
  }
  return carriers;
}

RowTraffic trafficOf(const Program& program, const Placeholder& port) {
  const Call* hook = nullptr;
  std::set<int> rings;
  forEachCall(program.inference, [&](const Call& call) {
    if (call.layer == port.rows->layer) hook = &call;
    if (call.outputs[0].layout.ring) rings.insert(call.outputs[0].buffer);
  });
  const int64_t rows = hook->outputs[0].layout.type.shape[0];
  return {.rowsAtOnce = hook->rows.size() * (port.type.shape[port.rows->axis] / rows),
          .isHeldWhole = rows > fewRowsOf(rows) && !std::ranges::includes(rings, carriersOf(program, *hook))};
}

int64_t fewRowsOf(int64_t rows) { return std::max<int64_t>(8, rows / 16); }

}  // namespace ingot
