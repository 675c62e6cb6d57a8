#include "schedule/block_lowering.h"

#include <algorithm>
#include <unordered_set>

#include "graph/tensor_names.h"
#include "kernels/attention/attention.h"
#include "kernels/elementwise/gathering_map.h"
#include "schedule/node_order.h"
#include "schedule/views.h"
#include "support/error.h"

namespace ingot {
namespace {

bool isEmpty(const Node& node) {
  return std::ranges::all_of(node.results, [](const TensorType& type) { return type.elements() == 0; });
}

/// For a value that the application gave, or that a state has on entry.
SharedName placeholderName(const Program& program, const View& view) {
  for (const auto* list : {&program.inputs, &program.states}) {
    for (const Placeholder& port : *list) {
      if (port.buffer != view.buffer || port.type != view.layout.type) continue;
      return std::make_shared<const TensorName>(
          TensorName{port.name, port.type.shape, identityPermutation(port.type.rank()), port.quantization});
    }
  }
  return nullptr;
}

}  // namespace

BlockLowering::BlockLowering(const Graph& graph, ProgramBuilder& builder, int depth)
    : graph_(graph),
      builder_(builder),
      depth_(depth),
      order_(withLengthsFirst(orderNodes(graph, depth > 0 || builder.program().inputsSurvive))),
      demand_(graph, order_),
      kernels_(graph.nodes.size()),
      lowered_(graph.nodes.size()) {}

void BlockLowering::bind(Value input, View view) { views_.emplace(input, std::move(view)); }

void BlockLowering::bindTrip(Value input, View counter, int64_t trips) {
  bind(input, std::move(counter));
  trip_ = input;
  trips_ = trips;
}

void BlockLowering::deliver(Value value, View place) { delivered_.emplace_back(value, std::move(place)); }

void BlockLowering::carry(Value value, View place) { carried_.emplace_back(value, std::move(place)); }

Block BlockLowering::lower() && {
  firstOwnBuffer_ = static_cast<int>(builder_.program().buffers.size());
  selectKernels();
  for (const auto& [value, place] : delivered_) {
    if (suits(value, place.layout)) destinations_.emplace(value, place);
  }
  placeBlocksOfSlides();
  propagateDestinations(
      order_, destinations_, [&](Value value, const Layout& layout) { return suits(value, layout); },
      [&](const Node& node) { return builder_.activation(node.sources, node.results[0]); });

  for (const Node* node : order_) {
    lowerNode(*node);
    lowered_[node->id] = true;
    noteResults(*node);
  }
  for (const auto& [value, place] : delivered_) {
    copy(value, viewOf(value), place, value.node->sources);
    holders_.note(builder_.program(), block_, graph_, value, place);
  }
  finishSlides();
  finishCarried();
  return std::move(block_);
}

void BlockLowering::selectKernels() {
  const auto require = [&](Value value, LayoutNeed need) { needs_[value] = std::max(needs_[value], need); };
  builder_.noteOrder(order_);
  const auto isBoundedLookup = [&](const Node* node) {
    return node->as<op::Gather>() && node->operands[1].constant() && demand_.workloadOf(*node);
  };
  const bool fuses = std::ranges::none_of(order_, isBoundedLookup);
  const FusedGathers fused(graph_, std::span(order_).first(fuses ? order_.size() : 0), builder_.options().target);
  // While the gathers are still in the order, attention counts them among the users of its steps.
  fuseAttention([&](const Node& node) { return !demand_.workloadOf(node) && !fused.feeds(node); });
  std::erase_if(order_, [&](const Node* node) { return fused.contains(*node); });
  for (const Node* node : order_) {
    if (isEmpty(*node) || demand_.isIdle(*node) ||
        node->isAnyOf<op::Input, op::Constant, op::Reshape, op::Transpose, op::Slice, op::Broadcast, op::Pad,
                      op::Concat, op::Slide, op::Loop, op::If>()) {
      continue;
    }
    if (!kernels_[node->id]) {
      kernels_[node->id] = fused.feeds(*node) ? makeGatheringMapKernel(*node, fused, builder_.options())
                                              : builder_.kernelFor(*node, demand_.workloadOf(*node));
    }
    const Kernel& kernel = *kernels_[node->id];
    for (size_t i = 0; i < node->results.size(); ++i) require(node->result(static_cast<int>(i)), kernel.outputNeed());
    for (const KernelInput& input : kernel.inputs()) {
      if (const auto* value = std::get_if<Value>(&input.source)) require(*value, input.need);
    }
  }
}

void BlockLowering::fuseAttention(const std::function<bool(const Node&)>& isFree) {
  if (builder_.prefersShortCalls()) return;
  std::unordered_set<const Node*> absorbed;
  for (const Attention& attention : findAttention(graph_, order_, isFree, builder_.options())) {
    const Node* last = attention.nodes.back();
    kernels_[last->id] = makeAttentionKernel(attention, builder_.options());
    fusedSources_[last] = attention.sources();
    absorbed.insert(attention.nodes.begin(), attention.nodes.end() - 1);
  }
  std::erase_if(order_, [&](const Node* node) { return absorbed.contains(node); });
}

bool BlockLowering::suits(Value value, const Layout& layout) const {
  const auto need = needs_.find(value);
  return need == needs_.end() || layout.meets(need->second);
}

void BlockLowering::lowerNode(const Node& node) {
  if (node.isAnyOf<op::Input, op::Constant>() || isEmpty(node)) return;
  if (std::optional<View> view = asView(node)) {
    views_.emplace(node.result(), std::move(*view));
  } else if (const auto* loop = node.as<op::Loop>()) {
    lowerLoop(node, *loop);
  } else if (const auto* choice = node.as<op::If>()) {
    lowerIf(node, *choice);
  } else if (node.as<op::Slide>()) {
    lowerSlide(node);
  } else if (node.isAnyOf<op::Concat, op::Pad>()) {
    lowerAssembly(node);
  } else {
    lowerKernel(node, kernels_[node.id]);
  }
}

void BlockLowering::noteResults(const Node& node) {
  for (const Value result : node.allResults()) {
    const auto found = views_.find(result);
    if (found != views_.end()) holders_.note(builder_.program(), block_, graph_, result, found->second);
  }
}

std::optional<View> BlockLowering::asView(const Node& node) {
  if (node.as<op::Gather>()) return rowOfTrip(node);
  if (demand_.isIdle(node)) return viewOf(node.operands[0]);
  if (!node.isRearrangement()) return std::nullopt;

  const Value x = node.operands[0];
  const Shape& shape = node.results[0].shape;
  View view = viewOf(x);
  if (const auto* transpose = node.as<op::Transpose>()) return transposed(view, transpose->permutation);
  if (const auto* slice = node.as<op::Slice>()) return sliced(view, slice->starts, slice->steps, shape);
  if (node.as<op::Broadcast>()) {
    view.layout = view.layout.broadcast(shape);
    return view;
  }
  if (std::optional<View> direct = reshaped(view, shape)) return direct;
  return reshaped(copyToNewBuffer(x), shape);
}

void BlockLowering::lowerKernel(const Node& node, std::shared_ptr<const Kernel> kernel) {
  std::vector<View> inputs;
  std::vector<SharedName> inputNames;
  for (const KernelInput& input : kernel->inputs()) {
    const auto* value = std::get_if<Value>(&input.source);
    inputs.push_back(value ? viewOf(*value, input.need) : builder_.kernelConstant(std::get<Tensor>(input.source)));
    inputNames.push_back(!value                         ? nullptr
                         : value->node->as<op::Input>() ? placeholderName(builder_.program(), inputs.back())
                                                        : modelNameOf(graph_, *value));
  }
  std::vector<View> outputs;
  for (size_t i = 0; i < node.results.size(); ++i) {
    outputs.push_back(place(node.result(static_cast<int>(i)), kernel->outputNeed()));
  }
  const auto fused = fusedSources_.find(&node);
  const std::vector<std::string>& sources = fused == fusedSources_.end() ? node.sources : fused->second;
  block_.push_back({builder_.call(std::move(kernel), inputs, outputs, sources)});
  Layer& layer = builder_.program().layers.back();
  layer.inputNames = std::move(inputNames);
  for (const Value result : node.allResults()) layer.outputNames.push_back(modelNameOf(graph_, result));
}

void BlockLowering::lowerAssembly(const Node& node) {
  const View result = place(node.result(), LayoutNeed::Any);
  const std::vector<View> parts = partsWithin(node, result);
  for (size_t i = 0; i < parts.size(); ++i) copy(node.operands[i], viewOf(node.operands[i]), parts[i], node.sources);

  const auto* pad = node.as<op::Pad>();
  if (!pad) return;
  // Peel the border off one axis after another, so that no element is written twice.
  View rest = result;
  for (int axis = 0; axis < result.layout.type.rank(); ++axis) {
    const int64_t inner = node.operands[0].shape()[axis];
    Prefixes wanted = demand_.of(node.result());
    fill(pad->value, along(rest, axis, 0, pad->before[axis]), wanted, node.sources);
    wanted[axis] = wanted[axis].times(1, -pad->before[axis] - inner);
    fill(pad->value, along(rest, axis, pad->before[axis] + inner, pad->after[axis]), wanted, node.sources);
    rest = along(rest, axis, pad->before[axis], inner);
  }
}

void BlockLowering::copy(Value value, const View& from, const View& to, const std::vector<std::string>& sources) {
  Prefixes prefixes = demand_.of(value);
  if (coincide(from, to) || !keepKnown(prefixes, value.shape())) return builder_.copy(block_, from, to, sources);
  callWithLengths(makeBoundedCopyKernel(value.type(), prefixes, builder_.options()), {from}, to, sources);
}

void BlockLowering::fill(Scalar value, const View& to, Prefixes prefixes, const std::vector<std::string>& sources) {
  const Shape& shape = to.layout.type.shape;
  if (!keepKnown(prefixes, shape)) return builder_.fill(block_, value, to, sources);
  callWithLengths(makeBoundedFillKernel(shape, value, prefixes, builder_.options()), {}, to, sources);
}

bool BlockLowering::keepKnown(Prefixes& prefixes, const Shape& shape) const {
  const auto isKnown = [&](const Prefix::Term& term) { return lowered_[term.length.node->id]; };
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!std::ranges::all_of(prefixes[axis].terms, isKnown)) prefixes[axis] = {shape[axis]};
  }
  return anyVaries(prefixes, shape) && elementCount(shape) > 0;
}

void BlockLowering::callWithLengths(std::shared_ptr<const Kernel> kernel, std::vector<View> inputs, const View& output,
                                    const std::vector<std::string>& sources) {
  for (const KernelInput& length : std::span(kernel->inputs()).subspan(inputs.size())) {
    inputs.push_back(viewOf(std::get<Value>(length.source)));
  }
  block_.push_back({builder_.call(std::move(kernel), std::move(inputs), {output}, sources)});
}

const View& BlockLowering::viewOf(Value value) {
  if (const auto found = views_.find(value); found != views_.end()) return found->second;
  const Tensor* constant = value.stored();
  ensure(constant != nullptr || value.type().elements() == 0, "a value is used before it is computed");
  const Tensor contents = constant ? *constant : Tensor(value.type(), {});
  return views_[value] = builder_.constant(contents, sizeOf(value.dtype()));
}

const View& BlockLowering::viewOf(Value value, LayoutNeed need) {
  const View& view = viewOf(value);
  return view.layout.meets(need) ? view : copyToNewBuffer(value);
}

const View& BlockLowering::copyToNewBuffer(Value value) {
  const View from = viewOf(value);
  const View to = place(value, LayoutNeed::Dense);
  copy(value, from, to, value.node->sources);
  return views_.at(value);
}

View BlockLowering::place(Value result, LayoutNeed need) {
  const auto found = destinations_.find(result);
  const bool taken = found != destinations_.end() && found->second.layout.meets(need);
  return views_[result] = taken ? found->second : builder_.activation(result.node->sources, result.type());
}

}  // namespace ingot
