// Each output's weights that are not zero are covered by blocks of neighbours, all of one width. A band of a mel filter
// bank is a few wide blocks, which vectors suit, and a scattered weight is a block of its own.
#include "kernels/conv/sparse.h"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "graph/sparsity.h"
#include "graph/walks.h"
#include "kernels/conv/line_kernel.h"
#include "kernels/conv/problem.h"
#include "kernels/lanes.h"
#include "kernels/loops/elementwise.h"
#include "kernels/scalar/cast.h"
#include "target/cost_model.h"

namespace ingot {
namespace {

constexpr int64_t rowsSharingWeights = 4;

DType narrowestIndex(int64_t largest) {
  return largest <= UINT8_MAX ? DType::U8 : largest <= UINT16_MAX ? DType::U16 : DType::I32;
}

/// Of the weights less their zero point.
DType centredType(const ProductProblem& problem) {
  if (problem.filterZero == 0) return problem.filter;
  return problem.weightsFit(DType::I16) ? DType::I16 : problem.accumulator;
}

struct SparseBlocks {
  int width = 1;
  /// For each output.
  Dims counts;
  /// For each block, the first input that it meets, and the first that no block before it did.
  Dims starts;
  Dims firstNew;

  /// `columns` has, for each output, the inputs whose weights are not zero.
  static SparseBlocks covering(const std::vector<Dims>& columns, int64_t depth, int width) {
    SparseBlocks blocks{width};
    for (const Dims& inputs : columns) {
      blocks.counts.push_back(0);
      for (int64_t end = 0; const int64_t input : inputs) {
        if (input < end) continue;
        ++blocks.counts.back();
        blocks.starts.push_back(std::min(input, depth - width));
        blocks.firstNew.push_back(input);
        end = input + width;
      }
    }
    return blocks;
  }

  int64_t bytes(const ProductProblem& problem) const {
    const int index = sizeOf(narrowestIndex(problem.channels));
    return std::ssize(starts) * (index + width * sizeOf(centredType(problem))) + std::ssize(counts) * index;
  }

  /// For one row, among `rows` that share the loads of the weights.
  double cyclesOfRow(const ProductProblem& problem, int64_t rows, const Target& target) const {
    const bool onVectors = width > 1 && target.lanes(problem.accumulator) > 1;
    const double steps = onVectors ? 1 : width;
    const double share = 1 / static_cast<double>(rows);
    const double terms = steps * (1 + 2 * softFloatCycles(problem.accumulator, target));
    Work block{.simple = 1 + 2 * share + (problem.inputZero != 0 ? steps : 0),
               .loads = 1 + 2 * share,
               .furtherWords = (steps - 1) * (1 + share),
               .branches = share,
               .onVectors = onVectors};
    (target.hasFloatUnit(problem.accumulator) ? block.floatMultiplyAdds : block.multiplyAdds) = terms;
    const Work output{.simple = 1 + 8 * share + (onVectors ? 2 * std::log2(width) : 0),
                      .loads = 1 + share,
                      .stores = 2,
                      .branches = 2 * share};
    return cyclesOf(block, target.core()) * static_cast<double>(starts.size()) +
           cyclesOf(output, target.core()) * static_cast<double>(counts.size());
  }
};

class SparseKernel final : public LineKernel {
 public:
  SparseKernel(const Node& node, const ProductProblem& problem, const SparseBlocks& blocks, int64_t rowsAtOnce,
               const KernelOptions& options)
      : LineKernel(node, problem.sumBounds, rowsAtOnce, options),
        accumulator_(problem.accumulator),
        computed_(computedType(node)),
        inputZero_(problem.inputZero),
        width_(blocks.width),
        lanes_(options.target.lanes(accumulator_) > 1 ? width_ : 1),
        counts_(addIndices(blocks.counts, problem)),
        starts_(addIndices(blocks.starts, problem)),
        weights_(addInput(packWeights(blocks, problem))) {
    ownFacts().summation = Summation::Sparse;
    const double finishing = cyclesOf({.simple = static_cast<double>(epilogue().effort().cost)}, options.target.core());
    setCyclesOfLine(blocks.cyclesOfRow(problem, rowsAtOnce, options.target) +
                    finishing * static_cast<double>(shape().back()) / epilogue().effort().lanes);
  }

  std::string description() const override { return fmt::format("sparse product, blocks of {}", width_); }

  int64_t scratchBytes(int64_t rowCount) const override {
    return linesAtOnce(rowCount) * shape().back() * sizeOf(accumulator_);
  }

  void emit(CodeBuilder& code, const KernelArguments& arguments) const override {
    forEachFewLines(code, arguments, [&](const LinePositions& at, int64_t rows) {
      Vals inputs;
      for (int64_t row = 0; row < rows; ++row) inputs.push_back(arguments.inputs[0].at(at(indexConstant(code, row))));
      const Val sums = reinterpret(arguments.scratch, accumulator_);
      emitSums(code, arguments, inputs, sums);
      repeat(code, rows, [&](Val row) { emitEpilogue(code, arguments, at(row), sums + row * shape().back()); });
    });
  }

 private:
  size_t addIndices(const Dims& indices, const ProductProblem& problem) {
    return addInput(Tensor::ofIntegers({narrowestIndex(problem.channels), {std::ssize(indices)}}, indices));
  }

  static Tensor packWeights(const SparseBlocks& blocks, const ProductProblem& problem) {
    const Tensor dense = problem.centredWeights(centredType(problem));
    Dims outputs;
    for (int64_t output = 0; output < problem.outputChannels; ++output)
      outputs.insert(outputs.end(), blocks.counts[output], output);
    return Tensor::generate({dense.dtype(), {std::ssize(outputs) * blocks.width}}, [&](int64_t i) {
      const int64_t block = i / blocks.width;
      const int64_t input = blocks.starts[block] + i % blocks.width;
      return input < blocks.firstNew[block] ? Scalar() : dense.at(input * problem.outputChannels + outputs[block]);
    });
  }

  void emitSums(CodeBuilder& code, const KernelArguments& arguments, const Vals& rows, Val sums) const {
    const auto index = [&](size_t table, Val i) {
      return convert(load(arguments.inputs[table].base + i), code.target().indexType);
    };
    const auto factor = [&](Val pointer) { return emitCast(load(pointer, lanes_), accumulator_); };
    const auto addBlock = [&](Val block, Vals totals) {
      const Val start = index(starts_, block);
      for (int i = 0; i < width_; i += lanes_) {
        const Val weight = factor(arguments.inputs[weights_].base + block * width_ + i);
        for (size_t row = 0; row < rows.size(); ++row) {
          const Val x = factor(rows[row] + start + i);
          totals[row] = multiplyAdd(inputZero_ == 0 ? x : x - inputZero_, weight, totals[row]);
        }
      }
      return totals;
    };
    repeat(code, shape().back(), {indexConstant(code, 0)}, [&](Val output, const Vals& first) {
      const Val end = first[0] + index(counts_, output);
      const Vals zeros(rows.size(), constant(code, Scalar::ofInteger(accumulator_, 0), lanes_));
      const Vals totals = code.loop(first[0], end, 1, zeros, addBlock);
      for (int64_t row = 0; row < std::ssize(rows); ++row)
        store(sums + output + row * shape().back(), foldLanes(totals[row], [](Val a, Val b) { return a + b; }));
      return Vals{end};
    });
  }

  void emitEpilogue(CodeBuilder& code, const KernelArguments& arguments, const Vals& position, Val sums) const {
    Vals pointers;
    LoopAxis outputs{shape().back()};
    for (const Operand& tensor : epilogue().withOperands({arguments.outputs[0]}, arguments)) {
      pointers.push_back(tensor.at(position));
      outputs.strides.push_back(strideOf(tensor, shape().size() - 1));
    }
    pointers.insert(pointers.begin() + 1, sums);
    outputs.strides.insert(outputs.strides.begin() + 1, 1);
    emitElementwise(pointers, {outputs}, epilogue().effort(), [&](Vals values) {
      values[0] = emitCast(values[0], computed_);
      return epilogue().emit(code, arguments, values);
    });
  }

  DType accumulator_;
  DType computed_;
  int64_t inputZero_;
  int width_;
  int lanes_;
  size_t counts_;
  size_t starts_;
  size_t weights_;
};

std::vector<Dims> weightedInputs(const ProductProblem& problem) {
  std::vector<Dims> columns(problem.outputChannels);
  const std::vector<double> weights = problem.weights->converted(DType::F64).reals();
  for (int64_t i = 0; i < std::ssize(weights); ++i) {
    if (weights[i] != static_cast<double>(problem.filterZero))
      columns[i % problem.outputChannels].push_back(i / problem.outputChannels);
  }
  return columns;
}

/// Half of the plain weights, and no more than a filter that the model stores without its zeros takes in flash.
int64_t mostSparseBytes(const ProductProblem& problem, int64_t weightCount, const Core& core) {
  const int64_t half = problem.groupWeightBytes() / 2;
  const int64_t compressed = weightCount * sizeOf(problem.filter) + problem.weights->elements() / 8;
  return problem.sparseFilter && core.runsFromFlash ? std::min(half, compressed) : half;
}

}  // namespace

std::unique_ptr<Kernel> makeSparseKernel(const Node& node, double denseCycles, const KernelOptions& options) {
  const auto* conv = node.as<op::Conv>();
  const Product& product = productOf(node);
  const Tensor* filter = node.operands[1].constant();
  if (conv && (conv->groups > 1 || conv->window != std::array<WindowAxis, 2>{})) return nullptr;
  if (!filter || product.accumulator == DType::F16 || !isMostlyZero(*filter, product.filterZero)) return nullptr;
  const ProductProblem problem(node, /*standUp=*/false);
  if (!problem.weights) return nullptr;
  const std::vector<Dims> columns = weightedInputs(problem);
  const int64_t weightCount = std::ssize(SparseBlocks::covering(columns, problem.channels, 1).starts);
  if (weightCount == 0) return nullptr;

  const Target& target = options.target;
  const bool hasRoom = target.registers(problem.accumulator) >= 4 * rowsSharingWeights;
  const int64_t rowsAtOnce = hasRoom && options.goal == Goal::Speed ? rowsSharingWeights : 1;
  const int lanes = target.lanes(problem.accumulator);
  // The width decides how a sum rounds, so it must not depend on the number of rows.
  const auto price = [&](const SparseBlocks& blocks) { return blocks.cyclesOfRow(problem, 1, target); };
  std::optional<SparseBlocks> best;
  for (int width = 1; width <= std::min<int64_t>(lanes > 1 ? lanes : 8, problem.channels); width *= 2) {
    SparseBlocks blocks = SparseBlocks::covering(columns, problem.channels, width);
    if (blocks.bytes(problem) > mostSparseBytes(problem, weightCount, target.core())) continue;
    if (!best || price(blocks) < price(*best)) best = std::move(blocks);
  }
  if (!best) return nullptr;

  const int64_t rows = node.results[0].elements() / problem.outputChannels;
  auto kernel = std::make_unique<SparseKernel>(node, problem, *best, std::min(rowsAtOnce, rows), options);
  const std::optional<int> axis = kernel->rowAxis();
  const double cycles = kernel->cycles(axis ? node.results[0].shape[*axis] : 1);
  constexpr double margin = 1.1;
  return cycles * margin + cyclesToFetch(best->bytes(problem), target.core()) < denseCycles ? std::move(kernel)
                                                                                            : nullptr;
}

}  // namespace ingot
