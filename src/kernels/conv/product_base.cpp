#include "kernels/conv/product_base.h"

namespace ingot {

ProductKernel::ProductKernel(const Node& node, ProductProblem problem, LayoutNeed imageNeed,
                             const KernelOptions& options)
    : Kernel(node, options), problem_(std::move(problem)), goal_(options.goal), core_(options.target.core()) {
  if (problem_.groups == 1) ownFacts().partition = Partition{.axis = node.results[0].rank() - 1, .sharesInput = true};
  ownFacts().sharesFilter = problem_.sharesWeights || !problem_.uses.empty();
  addInput(node.operands[0], imageNeed);
  epilogue_.emplace(node, problem_, *this, options.target);
  problem_.finishing = epilogue_->finishing();
  // A signed requantisation keeps Helium's pipes busy side by side.
  if (options.target.has("mve") && node.results[0].dtype == DType::I8) problem_.finishing.cyclesPerResult *= 0.6;
  for (ProductProblem& use : problem_.uses) use.finishing = problem_.finishing;
  for (size_t i = 0; i < inputs().size(); ++i) {
    variesByRow_.push_back(epilogue_->isOperand(i) && typeOf(inputs()[i].source).shape[problem_.rowAxis] > 1);
  }
  if (problem_.isSealed && problem_.hasInputZero() && problem_.isPadded()) {
    const Tensor zero = Tensor::filled({}, Scalar::ofInteger(DType::I32, problem_.inputZero));
    zeroInput_ = addInput(zero.withSeal(problem_.weights->seal()));
  }
}

Val ProductKernel::inputZero(CodeBuilder& code, const KernelArguments& arguments) const {
  if (zeroInput_) return load(arguments.inputs[*zeroInput_].base);
  return constant(code, Scalar::ofInteger(DType::I32, problem_.isSealed ? 0 : problem_.inputZero));
}

double ProductKernel::cyclesOfRows(int64_t rowCount, double ofSums) const {
  const auto results = static_cast<double>(rowCount * problem_.outputWidth * problem_.outputChannels);
  return static_cast<double>(elementCount(problem_.outerShape)) *
         (ofSums + results * problem_.finishing.cyclesPerResult);
}

std::optional<RowRange> ProductKernel::rowsNeeded(size_t input, Range outputRows) const {
  if (input == imageInput) return RowRange{problem_.rowAxis, problem_.inputRows(outputRows)};
  if (input < variesByRow_.size() && variesByRow_[input]) return RowRange{problem_.rowAxis, outputRows};
  return std::nullopt;
}

}  // namespace ingot
