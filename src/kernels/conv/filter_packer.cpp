#include "kernels/conv/filter_packer.h"

#include "kernels/lanes.h"
#include "kernels/loops/copy.h"
#include "support/arithmetic.h"

namespace ingot {

bool FilterPacker::suits(const Node& node, const ProductProblem& problem) {
  const auto isByte = [](DType dtype) { return dtype == DType::I8 || dtype == DType::U8; };
  return node.as<op::MatMul>() && !problem.weights && isByte(problem.input) && isByte(problem.filter) &&
         problem.accumulator == DType::I32 && problem.channels > 0 &&
         Interval{problem.filterZero, problem.filterZero}.within(*boundsOf(problem.filter));
}

ProductProblem FilterPacker::withStandIns(ProductProblem problem) {
  problem.weights =
      Tensor::filled({problem.channels, problem.outputChannels}, Scalar::ofInteger(problem.filter, problem.filterZero));
  problem.forgetWeightBounds();
  problem.packsFilter = true;
  problem.stagesWeights = true;
  problem.uses.clear();
  return problem;
}

int64_t FilterPacker::biasBytes() const { return roundUp(tile_.shape().channels * sizeOf(DType::I32), 16); }

int64_t FilterPacker::scratchBytes() const {
  const Tile::Packing packing = tile_.packing(tile_.shape().channels).value();
  return biasBytes() + roundUp(packing.elements * sizeOf(packing.dtype), 16);
}

double FilterPacker::cycles(const Core& core) const {
  const Work weight{.simple = inputZero() == 0 ? 1.0 : 2.0, .loads = 1, .stores = 1, .branches = 0.25};
  return cyclesOf(weight * static_cast<double>((problem_.channels + 2) * problem_.outputChannels), core);
}

void FilterPacker::emit(Val scratch, const Operand& filter, Val firstChannel, int channels, Val biases) const {
  CodeBuilder& code = *scratch.builder;
  const Tile::Packing packing = tile_.packing(channels).value();
  const Val to = reinterpret(weightsIn(scratch), packing.dtype);
  if (packing.elements > problem_.channels * channels) {
    emitFill(to, constant(code, Scalar::ofInteger(packing.dtype, packing.padding)), {{packing.elements, {1}}},
             Goal::Size);
  }
  const Dims& strides = filter.layout.strides;
  for (int channel = 0; channel < channels; ++channel) {
    const Val sum = packColumn(packing, channel, to, filter.base + (firstChannel + channel) * strides[1], strides[0]);
    store(biasesIn(scratch) + channel,
          load(biases + channel) - (sum - problem_.channels * problem_.filterZero) * inputZero());
  }
}

Val FilterPacker::packColumn(const Tile::Packing& packing, int channel, Val to, Val from, int64_t stride) const {
  CodeBuilder& code = *to.builder;
  const auto move = [&](Val target, Val source, int lanes) {
    const Val weights = convert(load(source, lanes), DType::I32);
    store(target, convert(weights + packing.offset, packing.dtype));
    return weights;
  };
  const int64_t period = roundUp(4, packing.period);
  const int native = code.target().lanes(DType::I32);
  const bool adjoin = stride == 1 && packing.adjoining % native == 0;
  const int lanes = adjoin ? native : 1;
  const int64_t whole = roundDown(problem_.channels, period);
  const Vals after = repeat(code, whole / period, {to, from, constant(code, Scalar::ofInteger(DType::I32, 0), lanes)},
                            [&](Val, const Vals& at) {
                              Val sum = at[2];
                              for (int64_t k = 0; k < period; k += lanes)
                                sum = sum + move(at[0] + packing.place(k, channel), at[1] + k * stride, lanes);
                              return Vals{at[0] + (packing.place(period, channel) - packing.place(0, channel)),
                                          at[1] + period * stride, sum};
                            });
  Val sum = foldLanes(after[2], [](Val a, Val b) { return a + b; });
  for (int64_t k = whole; k < problem_.channels; ++k)
    sum = sum + move(to + packing.place(k, channel), from + k * stride, 1);
  return sum;
}

}  // namespace ingot
