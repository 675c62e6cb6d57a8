#pragma once

#include <optional>
#include <vector>

#include "kernels/conv/pixels.h"
#include "kernels/conv/problem.h"
#include "kernels/conv/weight_stream.h"
#include "kernels/scalar/expr_emitter.h"

namespace ingot {

/// sums[pixel][i] holds the i-th group of neighbouring channels: all are scalars, or vectors of one length.
using Sums = std::vector<Vals>;

/// What happens to the sums of a product on their way to memory. A constant bias is taken out, to start the sums with.
/// Other constants that vary by channel alone, such as multipliers, travel in the weight stream.
class ProductEpilogue {
 public:
  /// Adds the remaining operands to the kernel's inputs.
  ProductEpilogue(const Node& node, const ProductProblem& problem, Kernel& kernel, const Target& target);

  /// [outputChannels] in the accumulator's type; `correction` is added to an integer bias, if it is not empty.
  Tensor bias(const std::vector<int64_t>& correction) const;
  /// Appends the constants of channels [first, first + count) to the stream.
  void pack(StreamWriter& stream, int64_t first, int64_t count) const;
  bool isOperand(size_t input) const;
  const Finishing& finishing() const { return finishing_; }

  /// The images that `store` touches: the output's, then the operands'.
  std::vector<Operand> images(const ProductProblem& problem, const KernelArguments& arguments, const Vals& outer) const;

  struct Block {
    std::span<const Operand> images;
    PixelSpan pixels;
    Val firstChannel;
    int channels = 0;
  };
  /// Moves `stream` past what `pack` wrote for that many channels. Gives the address of each operand that is there.
  Vals takeConstants(Val& stream, int channels) const;
  /// Takes the block's constants from `stream`.
  void store(const KernelArguments& arguments, const Block& block, const Sums& sums, Val& stream) const;

 private:
  /// An operand is a constant for each channel, or else an input of the kernel.
  struct Argument {
    std::optional<Tensor> perChannel;
    size_t input = 0;
    /// What the formula takes a constant as.
    DType dtype = DType::I32;
  };

  Formula takeBias(const Node& node, const ProductProblem& problem, const Target& target);
  /// The constants that each section of the stream holds. In flash they share one, the widest first, to save padding.
  std::vector<std::vector<size_t>> sectionsFor(const Target& target) const;
  void loadConstants(const Vals& sections, int first, int lanes, Vals& values) const;

  Tensor bias_;
  Finishing finishing_;
  std::vector<Argument> arguments_;
  std::vector<std::vector<size_t>> sections_;
  std::optional<ExprEmitter> emitter_;
};

}  // namespace ingot
