#include "kernels/elementwise/gathering_map.h"

#include <algorithm>
#include <ranges>

#include "kernels/loops/bound_formula.h"
#include "kernels/loops/elementwise.h"

namespace ingot {
namespace {

/// Whether it has one known index in range for each position along an axis, and leaves vectors something to run along.
bool picksKnownRuns(const Node& node, const Target& target) {
  const auto* gather = node.as<op::Gather>();
  const Tensor* indices = gather ? node.operands[1].constant() : nullptr;
  if (!indices || indices->shape().size() != 1 || gather->batchAxes != 0 || node.results[0].elements() == 0)
    return false;
  const Shape& shape = node.operands[0].shape();
  const auto isInRange = [&](int64_t index) { return index >= 0 && index < shape[gather->axis]; };
  const int64_t run = elementCount({shape.begin() + gather->axis + 1, shape.end()});
  return run >= std::min(target.lanes(DType::I32), 3) && std::ranges::all_of(indices->integers(), isInRange);
}

bool readsThrough(const Node& user, const Node& gather, const FusedGathers& fused) {
  if (!std::ranges::all_of(gather.sources, [&](const auto& name) { return std::ranges::count(user.sources, name); }))
    return false;
  if (user.as<op::Map>()) return user.results[0].shape == gather.results[0].shape;
  return fused.contains(user) && user.as<op::Gather>()->axis < gather.as<op::Gather>()->axis;
}

class GatheringMapKernel final : public Kernel {
 public:
  GatheringMapKernel(const Node& node, const FusedGathers& fused, const KernelOptions& options)
      : Kernel(node, options),
        rowAxis_(rowAxisOf(node.results[0].shape)),
        body_(lowerThrough(node, fused, options.target), *this, options) {
    for (IndexList& list : lists_) {
      const int64_t largest = std::ranges::max(list.indices.integers());
      const DType narrowest = largest <= UINT8_MAX ? DType::U8 : largest <= UINT16_MAX ? DType::U16 : DType::I64;
      list.input = addInput(list.indices.converted(narrowest));
    }
  }

  std::string description() const override { return "map, gathering"; }
  std::optional<int> rowAxis() const override { return rowAxis_; }

  std::optional<RowRange> rowsNeeded(size_t input, Range outputRows) const override {
    if (!body_.isOperand(input) || !rowAxis_) return std::nullopt;
    const auto list =
        std::ranges::find_if(lists_, [&](const IndexList& x) { return x.axis == *rowAxis_ && x.serves(input); });
    if (list == lists_.end()) return broadcastRows(inputs()[input].source, rowAxis_, outputRows);
    if (!list->rises || outputRows.size() == 0) return std::nullopt;
    const auto row = [&](int64_t i) { return list->indices.at(i).integer(); };
    return broadcastRows(inputs()[input].source, rowAxis_, {row(outputRows.begin), row(outputRows.end - 1) + 1});
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const std::vector<Operand> tensors = body_.withOperands({arguments.outputs[0]}, arguments);
    emitAxis(code, arguments, tensors, std::vector<Vals>(tensors.size()));
  }

 private:
  /// The indices along an axis of some of the operands, which are the first inputs.
  struct IndexList {
    int axis = 0;
    Tensor indices;
    bool rises = false;
    std::vector<size_t> operands;
    size_t input = 0;

    bool serves(size_t operand) const { return std::ranges::count(operands, operand) > 0; }
  };

  /// Has the gathers' data for its operands, and fills the lists.
  Formula lowerThrough(const Node& node, const FusedGathers& fused, const Target& target) {
    Formula formula = lowerBody(node.as<op::Map>()->body, formulaOperands(node), target);
    for (size_t operand = 0; operand < formula.operands.size(); ++operand) {
      auto* value = std::get_if<Value>(&formula.operands[operand]);
      for (; value && fused.contains(*value->node); *value = value->node->operands[0]) {
        listOf(*value->node).operands.push_back(operand);
      }
    }
    return formula;
  }

  IndexList& listOf(const Node& gather) {
    const int axis = gather.as<op::Gather>()->axis;
    const Tensor& indices = *gather.operands[1].constant();
    const auto same =
        std::ranges::find_if(lists_, [&](const IndexList& x) { return x.axis == axis && x.indices == indices; });
    if (same != lists_.end()) return *same;
    return lists_.emplace_back(IndexList{axis, indices, std::ranges::is_sorted(indices.integers())});
  }

  /// Opens a loop for the next axis, as long as rows or gathered axes remain. `positions` are each tensor's so far.
  void emitAxis(CodeBuilder& code, const KernelArguments& arguments, std::span<const Operand> tensors,
                const std::vector<Vals>& positions) const {
    const auto axis = static_cast<int>(positions[0].size());
    if (axis > rowAxis_.value_or(-1) && std::ranges::all_of(lists_, [&](const IndexList& x) { return x.axis < axis; }))
      return emitRun(code, arguments, tensors, positions);

    const int64_t count = axis == rowAxis_ ? arguments.rowCount : tensors[0].layout.type.shape[axis];
    repeat(code, count, [&](Val trip) {
      const Val position = axis == rowAxis_ ? arguments.firstRow + trip : trip;
      std::vector<Vals> inner = positions;
      for (Vals& indices : inner) indices.push_back(position);
      for (const IndexList& list : lists_) {
        if (list.axis != axis) continue;
        const Val index = convert(load(arguments.inputs[list.input].base + position), code.target().indexType);
        for (const size_t operand : list.operands) inner[operand + 1].back() = index;
      }
      emitAxis(code, arguments, tensors, inner);
    });
  }

  void emitRun(CodeBuilder& code, const KernelArguments& arguments, std::span<const Operand> tensors,
               const std::vector<Vals>& positions) const {
    Vals pointers;
    for (size_t i = 0; i < tensors.size(); ++i) pointers.push_back(tensors[i].at(positions[i]));
    LoopAxes axes = axesOf(tensors[0].layout.type.shape, tensors);
    axes.erase(axes.begin(), axes.begin() + std::ssize(positions[0]));
    emitElementwise(pointers, axes, body_.effort(),
                    [&](const Vals& values) { return body_.emit(code, arguments, values); });
  }

  std::optional<int> rowAxis_;
  std::vector<IndexList> lists_;
  BoundFormula body_;
};

}  // namespace

FusedGathers::FusedGathers(const Graph& graph, std::span<const Node* const> order, const Target& target) {
  std::unordered_set<const Node*> stored;
  for (const Port& output : graph.outputs) stored.insert(output.value.node);
  for (const State& state : graph.states) stored.insert(state.next.node);
  for (const Node* node : order | std::views::reverse) {
    if (!stored.contains(node) && picksKnownRuns(*node, target)) gathers_.insert(node);
    for (const Value operand : node->operands) {
      if (operand.node->as<op::Gather>() && !readsThrough(*node, *operand.node, *this)) stored.insert(operand.node);
    }
  }
}

bool FusedGathers::feeds(const Node& node) const {
  return std::ranges::any_of(node.operands, [&](Value operand) { return contains(*operand.node); });
}

std::unique_ptr<Kernel> makeGatheringMapKernel(const Node& map, const FusedGathers& fused,
                                               const KernelOptions& options) {
  return std::make_unique<GatheringMapKernel>(map, fused, options);
}

}  // namespace ingot
