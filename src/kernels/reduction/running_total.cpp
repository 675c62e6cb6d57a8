#include "kernels/reduction/running_total.h"

#include <algorithm>

#include "kernels/loops/bound_formula.h"
#include "kernels/loops/elementwise.h"
#include "kernels/loops/lines.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/scalar_op.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

struct Terms {
  Combiner combiner = Combiner::Add;
  Product product;
  int rowAxis = 0;
  /// The axes that are folded, the row axis among them.
  Dims axes;
  /// Without them, the terms are the input's elements.
  std::optional<Tensor> weights;
};

class AddRowsKernel final : public Kernel {
 public:
  AddRowsKernel(const Node& node, Terms terms, const Shape& termsShape, const KernelOptions& options)
      : Kernel(node, options),
        terms_(std::move(terms)),
        effort_(effortOf(terms_.product.accumulator, terms_.weights ? 4 : 2, options)) {
    addInput(Value{});
    if (terms_.weights) addInput(*terms_.weights);
    const double weighted = terms_.weights ? 1 : 0;
    const Work work{.simple = 2, .multiplyAdds = weighted, .loads = 1 + weighted, .onVectors = effort_.lanes > 1};
    cyclesPerRow_ = cyclesOf(work, options.target.core()) * static_cast<double>(elementCount(termsShape)) /
                    static_cast<double>(termsShape[terms_.rowAxis] * effort_.lanes);
  }

  std::string description() const override { return terms_.weights ? "matmul, running" : "reduce, running"; }
  double cycles(int64_t rowCount) const override { return cyclesPerRow_ * static_cast<double>(rowCount); }
  std::optional<int> rowAxis() const override { return terms_.rowAxis; }
  std::optional<RowRange> rowsNeeded(size_t, Range rows) const override { return RowRange{terms_.rowAxis, rows}; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    Shape rowShape = arguments.outputs[0].layout.type.shape;
    rowShape[terms_.rowAxis] = 1;
    repeat(code, arguments.rowCount, [&](Val row) {
      Vals indices(terms_.rowAxis, indexConstant(code, 0));
      indices.push_back(arguments.firstRow + row);
      std::vector<Operand> tensors = arguments.inputs;
      for (Operand& tensor : tensors) tensor.base = tensor.at(indices);
      tensors.push_back(arguments.outputs[0]);
      forEachLines(rowShape, tensors, terms_.axes, effort_, LineOrder::Any,
                   [&](const Lines& lines) { addLines(lines, tensors.size() - 1); });
    });
  }

 private:
  void addLines(const Lines& lines, size_t totals) const {
    const auto combine = [&](Val a, Val b) { return emitScalarOp(scalarOpOf(terms_.combiner), {a, b}); };
    const Val part = lines.fold(identityOf(terms_.combiner, terms_.product.accumulator), combine,
                                [&](const Piece& piece) { return term(piece); });
    const Piece head = lines.head();
    head.store(totals, combine(splat(head.load(totals), head.lanes), splat(part, head.lanes)));
  }

  Val term(const Piece& piece) const {
    const auto centred = [&](size_t tensor, int64_t zero) {
      return splat(emitCast(piece.load(tensor), terms_.product.accumulator), piece.lanes) - zero;
    };
    const Val x = centred(0, terms_.product.inputZero);
    return terms_.weights ? x * centred(1, terms_.product.filterZero) : x;
  }

  Terms terms_;
  Effort effort_;
  double cyclesPerRow_ = 0;
};

class EpilogueKernel final : public Kernel {
 public:
  EpilogueKernel(const Node& node, DType accumulator, const KernelOptions& options)
      : Kernel(KernelKind::Map, node.results[0], options),
        totalsInput_(addInput(Value{})),
        epilogue_(lowerEpilogue(*epilogueOf(node.op), formulaOperands(node), boundsOf(accumulator), options.target),
                  *this, options) {}

  std::string description() const override { return "epilogue"; }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    const std::vector<Operand> tensors =
        epilogue_.withOperands({arguments.outputs[0], arguments.inputs[totalsInput_]}, arguments);
    emitElementwise(basesOf(tensors), axesOf(tensors[0].layout.type.shape, tensors), epilogue_.effort(),
                    [&](const Vals& values) { return epilogue_.emit(code, arguments, values); });
  }

 private:
  size_t totalsInput_;
  BoundFormula epilogue_;
};

std::optional<RunningTotal> completed(RunningTotal total, Terms terms, const Node& node, const KernelOptions& options) {
  const DType accumulator = terms.product.accumulator;
  const bool othersAreConstant = std::all_of(node.operands.begin() + 1, node.operands.end(),
                                             [](Value operand) { return operand.stored() != nullptr; });
  if (!isInteger(accumulator) || !othersAreConstant) return std::nullopt;
  total.identity = identityOf(terms.combiner, accumulator);
  total.add = std::make_shared<AddRowsKernel>(node, std::move(terms), total.termsShape, options);
  total.finish = std::make_shared<EpilogueKernel>(node, accumulator, options);
  return total;
}

std::optional<RunningTotal> ofReduce(const Node& node, const op::Reduce& reduce, const KernelOptions& options) {
  const Shape& shape = node.operands[0].shape();
  const std::optional<int> rowAxis = rowAxisOf(shape);
  if (!rowAxis || std::ranges::count(reduce.axes, *rowAxis) == 0) return std::nullopt;
  return completed({.inputShape = shape, .totalsShape = node.results[0].shape, .termsShape = shape},
                   {reduce.combiner, {reduce.accumulator}, *rowAxis, reduce.axes}, node, options);
}

std::optional<RunningTotal> ofMatMul(const Node& node, const op::MatMul& matmul, const KernelOptions& options) {
  const Node& flatten = *node.operands[0].node;
  const Tensor* filter = node.operands[1].constant();
  const int64_t outputs = node.results[0].shape.back();
  if (!flatten.as<op::Reshape>() || !filter || node.results[0].elements() != outputs) return std::nullopt;
  const TensorType& image = flatten.operands[0].type();
  const std::optional<int> rowAxis = rowAxisOf(image.shape);
  if (!rowAxis || !isInteger(matmul.product.accumulator)) return std::nullopt;

  const int64_t rows = image.shape[*rowAxis];
  const int64_t length = image.elements() / rows;
  const Shape terms{rows, outputs, length};
  Tensor weights = Tensor::generate({filter->dtype(), terms}, [&](int64_t i) {
    return filter->at((i / (outputs * length) * length + i % length) * outputs + i / length % outputs);
  });
  return completed({.inputShape = {rows, 1, length}, .totalsShape = {1, outputs, 1}, .termsShape = terms},
                   {Combiner::Add, matmul.product, 0, {0, 2}, std::move(weights)}, node, options);
}

}  // namespace

std::optional<RunningTotal> Kernel::asRunningTotal(const KernelOptions& options) const {
  if (!node_ || facts_.isBounded || node_->operands.empty() || node_->operands[0].type().elements() == 0)
    return std::nullopt;
  if (const auto* reduce = node_->as<op::Reduce>()) return ofReduce(*node_, *reduce, options);
  if (const auto* matmul = node_->as<op::MatMul>()) return ofMatMul(*node_, *matmul, options);
  return std::nullopt;
}

}  // namespace ingot
