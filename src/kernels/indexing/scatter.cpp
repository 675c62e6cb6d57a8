#include "kernels/bounded/prefix.h"
#include "kernels/generators.h"
#include "kernels/indexing/indices.h"
#include "kernels/loops/copy.h"
#include "kernels/loops/elementwise.h"
#include "kernels/scalar/scalar_op.h"

namespace ingot {
namespace {

class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(const Node& node, const KernelOptions& options)
      : Kernel(node, options),
        combiner_(node.as<op::Scatter>()->combiner),
        goal_(options.goal),
        effort_(effortOf(node.results[0].dtype, 2, options)),
        data_(addInput(node.operands[0])),
        indices_(node.operands[1], node.operands[0].shape()[0],
                 node.operands.size() > 3 ? Indices::Repeats::OneByOne : Indices::Repeats::KeepTheirOrder, *this),
        updates_(addInput(node.operands[2])),
        dataIsReadOnce_(node.operands[0] != node.operands[1] && node.operands[0] != node.operands[2]) {
    if (node.operands.size() > 3) count_ = addInput(node.operands[3]);
  }

  bool canOverwrite(size_t input) const override { return input == data_ && dataIsReadOnce_; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    const Operand& data = arguments.inputs[data_];
    const Operand& updates = arguments.inputs[updates_];
    const Shape& shape = result.layout.type.shape;
    when(notEqual(result.base, data.base),
         [&] { emitCopy(result.base, data.base, axesOf(shape, std::vector{result, data}), goal_); });

    LoopAxes axes = axesOf(shape, std::vector{result, updates});
    const Dims rowStrides = takeAxis(axes, 0).strides;
    if (const std::optional<IndexPattern>& pattern = indices_.pattern()) {
      for (const IndexPattern::Loop& loop : pattern->loops) {
        axes.push_back({loop.trips, {loop.indexStep * rowStrides[0], loop.positionStep * rowStrides[1]}});
      }
      return update(result.base + pattern->first * rowStrides[0], updates.base, axes);
    }
    LoopAxis rows{indices_.shape()[0]};
    if (count_) rows.length = clampedLength(load(arguments.inputs[*count_].base), rows.extent);
    forEachStep(code, rows, [&](Val m) {
      update(result.at({indices_.loadChecked(indices_.operand(arguments).at({m}))}), updates.at({m}), axes);
    });
  }

 private:
  void update(Val target, Val source, LoopAxes axes) const {
    if (!combiner_) return emitCopy(target, source, std::move(axes), goal_);
    for (LoopAxis& axis : axes) axis.strides.push_back(axis.strides[0]);
    emitElementwise({target, source, target}, std::move(axes), effort_,
                    [&](const Vals& values) { return emitScalarOp(scalarOpOf(*combiner_), values); });
  }

  std::optional<Combiner> combiner_;
  Goal goal_;
  Effort effort_;
  size_t data_;
  Indices indices_;
  size_t updates_;
  bool dataIsReadOnce_;
  std::optional<size_t> count_;
};

}  // namespace

std::unique_ptr<Kernel> makeScatterKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<ScatterKernel>(node, options);
}

}  // namespace ingot
