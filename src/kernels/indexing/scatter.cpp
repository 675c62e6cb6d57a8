#include "kernels/generators.h"
#include "kernels/indexing/indices.h"
#include "kernels/loops/copy.h"
#include "kernels/loops/elementwise.h"
#include "kernels/scalar/expr_emitter.h"

namespace ingot {
namespace {

class ScatterKernel final : public Kernel {
 public:
  ScatterKernel(const Node& node, const KernelOptions& options)
      : combiner_(node.as<op::Scatter>()->combiner),
        goal_(options.goal),
        effort_(effortOf(node.results[0].dtype, 2, options)),
        data_(addInput(node.operands[0])),
        indices_(node.operands[1], node.operands[0].shape()[0], *this),
        updates_(addInput(node.operands[2])),
        dataIsReadOnce_(node.operands[0] != node.operands[1] && node.operands[0] != node.operands[2]) {}

  std::string description() const override { return "scatter"; }
  bool canOverwrite(size_t input) const override { return input == data_ && dataIsReadOnce_; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const Operand& result = arguments.outputs[0];
    const Operand& data = arguments.inputs[data_];
    const Operand& indices = indices_.operand(arguments);
    const Operand& updates = arguments.inputs[updates_];
    const Shape& shape = result.layout.type.shape;
    when(notEqual(result.base, data.base),
         [&] { emitCopy(result.base, data.base, axesOf(shape, std::vector{result, data}), goal_); });

    LoopAxes row = axesOf(shape, combiner_ ? std::vector{result, updates, result} : std::vector{result, updates});
    takeAxis(row, 0);
    repeat(code, indices.layout.type.shape[0], [&](Val m) {
      const Val target = result.at({indices_.loadChecked(indices.at({m}))});
      if (!combiner_) return emitCopy(target, updates.at({m}), row, goal_);
      emitElementwise({target, updates.at({m}), target}, row, effort_,
                      [&](const Vals& values) { return emitScalarOp(scalarOpOf(*combiner_), values); });
    });
  }

 private:
  std::optional<Combiner> combiner_;
  Goal goal_;
  Effort effort_;
  size_t data_;
  Indices indices_;
  size_t updates_;
  bool dataIsReadOnce_;
};

}  // namespace

std::unique_ptr<Kernel> makeScatterKernel(const Node& node, const KernelOptions& options) {
  return std::make_unique<ScatterKernel>(node, options);
}

}  // namespace ingot
