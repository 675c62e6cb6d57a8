#include "kernels/conv/filter_packer.h"

#include "kernels/lanes.h"
#include "kernels/loops/access.h"
#include "kernels/loops/copy.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

bool packsByShuffles(const Target& target) { return !target.core().inOrder && target.lanes(DType::I32) > 1; }

}  // namespace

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

double FilterPacker::cycles(const Target& target) const {
  const Work weight{.simple = inputZero() == 0 ? 1.0 : 2.0, .loads = 1, .stores = 1, .branches = 0.25};
  const double ofAll =
      cyclesOf(weight * static_cast<double>((problem_.channels + 2) * problem_.outputChannels), target.core());
  return packsByShuffles(target) ? 2 * ofAll / target.lanes(DType::I32) : ofAll;
}

void FilterPacker::emit(Val scratch, const Operand& filter, Val firstChannel, int channels, Val biases) const {
  CodeBuilder& code = *scratch.builder;
  const Tile::Packing packing = tile_.packing(channels).value();
  const Val to = reinterpret(weightsIn(scratch), packing.dtype);
  const Dims& strides = filter.layout.strides;
  const auto storeBiases = [&](int first, Val sums) {
    store(biasesIn(scratch) + first,
          load(biases + first, sums.lanes()) - (sums - problem_.channels * problem_.filterZero) * inputZero());
  };
  if (packsByShuffles(code.target()))
    return storeBiases(0, packRows(packing, channels, to, filter.base + firstChannel * strides[1], strides));
  if (packing.elements > problem_.channels * channels) {
    emitFill(to, constant(code, Scalar::ofInteger(packing.dtype, packing.padding)), {{packing.elements, {1}}},
             Goal::Size);
  }
  for (int channel = 0; channel < channels; ++channel)
    storeBiases(channel,
                packColumn(packing, channel, to, filter.base + (firstChannel + channel) * strides[1], strides[0]));
}

Val FilterPacker::packRows(const Tile::Packing& packing, int channels, Val to, Val from, const Dims& strides) const {
  CodeBuilder& code = *to.builder;
  const int64_t ofPeriod = packing.place(packing.period, 0) - packing.place(0, 0);
  // Columns that lie one after another are read a few rows at a time, and transposed.
  const int64_t step = strides[0] == 1 ? roundUp(8, packing.period) : packing.period;
  const auto move = [&](Val first, int rows, Val sums) {
    const Val weights =
        splat(loadTile(from + first * strides[0], {rows, strides[0]}, {channels, strides[1]}), rows * channels);
    std::vector<int> picks(ceilDiv(rows, packing.period) * ofPeriod, weights.lanes());
    for (int i = 0; i < weights.lanes(); ++i) picks[packing.place(i / channels, i % channels)] = i;
    const Val padding = constant(code, Scalar::ofInteger(packing.dtype, packing.padding), weights.lanes());
    store(to + quotient(first, packing.period) * ofPeriod,
          code.shuffle(convert(weights, packing.dtype) + packing.offset, padding, picks));
    for (int row = 0; row < rows; ++row)
      sums = sums + convert(takeLanes(weights, row * channels, channels), DType::I32);
    return sums;
  };
  const Val sums =
      repeat(code, problem_.channels / step, {constant(code, Scalar::ofInteger(DType::I32, 0), channels)},
             [&](Val i, const Vals& before) { return Vals{move(i * step, static_cast<int>(step), before[0])}; })[0];
  const auto rest = static_cast<int>(problem_.channels % step);
  return rest == 0 ? sums : move(indexConstant(code, problem_.channels - rest), rest, sums);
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
