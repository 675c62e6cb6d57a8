#include "kernels/conv/epilogue.h"

#include <algorithm>
#include <cmath>

#include "kernels/conv/optimizer_hints.h"
#include "kernels/estimate.h"
#include "kernels/scalar/formula.h"
#include "support/arithmetic.h"

namespace ingot {
namespace {

bool isSum(const Expr& x) { return x.op() == ScalarOp::Argument && x.argumentIndex() == 0; }

bool isDoubledSum(const Expr& x) {
  return x.op() == ScalarOp::ShiftLeft && isSum(x.operands()[0]) && x.operands()[1].op() == ScalarOp::Literal &&
         x.operands()[1].literal().integer() == 1;
}

bool isWidenedSum(const Expr& x) {
  return x.op() == ScalarOp::Cast && isSum(x.operands()[0]) && isInteger(x.dtype()) &&
         isInteger(x.operands()[0].dtype()) && sizeOf(x.dtype()) > sizeOf(x.operands()[0].dtype());
}

/// The operand as one value for each channel, if it is a constant that varies by no other axis.
std::optional<Tensor> perChannel(const Source& operand, int64_t channels) {
  const Tensor* constant = constantOf(operand);
  if (!constant || constant->elements() != constant->shape().back()) return std::nullopt;
  return constant->elements() == 1 ? Tensor::filled({channels}, constant->at(0)).withSeal(constant->seal())
                                   : constant->reshaped({channels});
}

Tensor narrowest(const Tensor& values) {
  if (values.dtype() != DType::I32) return values;
  for (const DType dtype : {DType::I8, DType::I16}) {
    if (!boundsOf(values)->within(*boundsOf(dtype))) continue;
    return Tensor::generate({dtype, values.shape()}, [&](int64_t i) { return values.at(i).to(dtype); });
  }
  return values;
}

/// The addition that is the only use of the sum, if there is one.
std::optional<Expr> onlyAddition(const Expr& epilogue) {
  std::optional<Expr> user;
  for (const Expr& part : partsOf(epilogue)) {
    const auto uses = std::ranges::count_if(part.operands(), isSum);
    if (uses == 0) continue;
    if (user || uses > 1 || part.op() != ScalarOp::Add) return std::nullopt;
    user = part;
  }
  return user;
}

/// Takes out of a float bias the values that are so large, as masks are, that a sum which started with one would round
/// its terms away one by one. The other channels of the result add nothing.
std::optional<Tensor> takeMasks(Tensor& bias) {
  const auto isMask = [](double value) { return std::abs(value) >= 1024; };
  if (!isFloat(bias.dtype()) || std::ranges::none_of(bias.reals(), isMask)) return std::nullopt;
  const auto only = [&](bool masks) {
    return Tensor::generate(bias.type(), [&](int64_t i) {
      return isMask(bias.at(i).real()) == masks ? bias.at(i) : Scalar::ofReal(bias.dtype(), -0.0);
    });
  };
  Tensor masks = only(true);
  bias = only(false);
  return masks;
}

/// For a bias that may be of any size. A float one may be a mask. An integer one would keep the DSP extension from
/// summing two channels in one word, which needs sums of 24 bits.
bool isBetterAddedLast(const ProductProblem& problem, const Target& target) {
  if (isFloat(problem.accumulator)) return true;
  constexpr int64_t shallowestWorthIt = 16;
  return target.has("dsp") && !target.has("mve") && problem.groups == 1 &&
         problem.patch().depth() >= shallowestWorthIt && problem.sumBounds && problem.sumBounds->magnitude() < 1 << 23;
}

std::optional<Interval> biasedBounds(const ProductProblem& problem, const Tensor& bias) {
  if (!problem.sumBounds) return std::nullopt;
  const std::vector<Interval> channels = problem.channelBounds();
  if (channels.empty() || bias.seal()) return boundsOf(problem.accumulator);
  Interval sum{INT64_MAX, INT64_MIN};
  for (size_t i = 0; i < channels.size(); ++i) {
    sum = {std::min(sum.low, channels[i].low + bias.at(i).integer()),
           std::max(sum.high, channels[i].high + bias.at(i).integer())};
  }
  return sum.within(*boundsOf(problem.accumulator)) ? sum : boundsOf(problem.accumulator);
}

}  // namespace

ProductEpilogue::ProductEpilogue(const Node& node, const ProductProblem& problem, Kernel& kernel,
                                 const Target& target) {
  const Formula rest = takeBias(node, problem, target);
  finishing_.bounds = biasedBounds(problem, bias_);
  const Formula formula = lowerEpilogue(rest.expr, rest.operands, finishing_.bounds, target, problem.sharesWeights);
  for (const Source& operand : formula.operands) {
    if (const std::optional<Tensor> values = perChannel(operand, problem.outputChannels)) {
      arguments_.push_back({.perChannel = problem.sharesWeights || target.has("mve") ? narrowest(*values) : *values,
                            .dtype = values->dtype()});
    } else {
      arguments_.push_back({.input = kernel.addInput(operand)});
    }
  }
  sections_ = sectionsFor(target);
  emitter_.emplace(formula, kernel);
  const int lanes = target.lanes(problem.accumulator);
  const auto constants = std::ranges::count_if(arguments_, [](const Argument& x) { return x.perChannel.has_value(); });
  const Work moves{
      .loads = static_cast<double>(std::ssize(arguments_) - constants), .stores = 1, .onVectors = lanes > 1};
  finishing_.doublesSum = std::ranges::any_of(partsOf(formula.expr), isDoubledSum);
  finishing_.constants += static_cast<int>(constants);
  finishing_.cyclesPerResult = cyclesPerElement(rest.expr, target) + cyclesOf(moves, target.core()) / lanes;
}

Formula ProductEpilogue::takeBias(const Node& node, const ProductProblem& problem, const Target& target) {
  Formula formula{*epilogueOf(node.op), formulaOperands(node)};
  bias_ = Tensor::filled({problem.outputChannels}, Scalar::ofInteger(problem.accumulator, 0));
  formula.expr = transform(formula.expr, [&](const Expr& part) {
    const bool narrowsSumAgain =
        part.op() == ScalarOp::Cast && part.dtype() == problem.accumulator && isWidenedSum(part.operands()[0]);
    if (narrowsSumAgain) return part.operands()[0].operands()[0];
    return isSum(part) ? cast(part.dtype(), Expr::argument(0, problem.accumulator)) : part;
  });
  const std::optional<Expr> addition = onlyAddition(formula.expr);
  if (!addition) return formula;

  const Expr& sum = addition->operands()[isSum(addition->operands()[0]) ? 0 : 1];
  const Expr& addend = addition->operands()[isSum(addition->operands()[0]) ? 1 : 0];
  if (addend.op() != ScalarOp::Argument) return formula;
  std::optional<Tensor> bias = perChannel(formula.operands[addend.argumentIndex() - 1], problem.outputChannels);
  if (!bias || (bias->seal() && isBetterAddedLast(problem, target))) return formula;
  const std::optional<Tensor> late = takeMasks(*bias);
  bias_ = std::move(*bias);
  if (late) {
    Shape shape(node.results[0].rank(), 1);
    shape.back() = problem.outputChannels;
    formula.operands.emplace_back(late->reshaped(shape));
  }
  const Expr rest = late ? sum + Expr::argument(static_cast<int>(formula.operands.size()), sum.dtype()) : sum;
  formula.expr = transform(formula.expr, [&](const Expr& part) {
    return std::ranges::any_of(part.operands(), isSum) && sameStructure(part, *addition) ? rest : part;
  });
  return formula;
}

Tensor ProductEpilogue::bias(const std::vector<int64_t>& correction) const {
  if (correction.empty()) return bias_;
  return Tensor::generate(bias_.type(), [&](int64_t channel) {
    return Scalar::ofInteger(bias_.dtype(), static_cast<int64_t>(bias_.at(channel).bits() + correction[channel]));
  });
}

std::vector<std::vector<size_t>> ProductEpilogue::sectionsFor(const Target& target) const {
  std::vector<std::vector<size_t>> sections;
  for (const int bytes : {8, 4, 2, 1}) {
    for (size_t i = 0; i < arguments_.size(); ++i) {
      if (!arguments_[i].perChannel || sizeOf(arguments_[i].perChannel->dtype()) != bytes) continue;
      if (sections.empty() || !target.core().runsFromFlash) sections.emplace_back();
      sections.back().push_back(i);
    }
  }
  return sections;
}

void ProductEpilogue::pack(StreamWriter& stream, int64_t first, int64_t count) const {
  for (const std::vector<size_t>& section : sections_) {
    for (const size_t i : section) stream.append(*arguments_[i].perChannel, first, count);
    stream.endSection();
  }
}

bool ProductEpilogue::isOperand(size_t input) const {
  return std::ranges::any_of(arguments_, [&](const Argument& x) { return !x.perChannel && x.input == input; });
}

std::vector<Operand> ProductEpilogue::images(const ProductProblem& problem, const KernelArguments& arguments,
                                             const Vals& outer) const {
  std::vector<Operand> images{problem.image(arguments.outputs[0], outer)};
  for (const Argument& argument : arguments_) {
    if (!argument.perChannel) images.push_back(problem.image(arguments.inputs[argument.input], outer));
  }
  return images;
}

Vals ProductEpilogue::takeConstants(Val& stream, int channels) const {
  Vals starts(arguments_.size());
  for (const std::vector<size_t>& section : sections_) {
    int64_t bytes = 0;
    for (const size_t i : section) {
      const DType dtype = arguments_[i].perChannel->dtype();
      starts[i] = reinterpret(stream + bytes, dtype);
      bytes += channels * sizeOf(dtype);
    }
    takeSection(stream, DType::U8, bytes);
  }
  return starts;
}

void ProductEpilogue::loadConstants(const Vals& sections, int first, int lanes, Vals& values) const {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    if (sections[i]) values[i + 1] = convert(load(sections[i] + first, lanes), arguments_[i].dtype);
  }
}

void ProductEpilogue::store(const KernelArguments& arguments, const Block& block, const Sums& sums, Val& stream) const {
  CodeBuilder& code = *stream.builder;
  const Vals sections = takeConstants(stream, block.channels);
  std::vector<Vals> addresses;
  for (const Operand& image : block.images) {
    addresses.push_back(
        block.pixels.addressesIn({image.layout, image.base + block.firstChannel * image.layout.strides[2]}));
  }

  // Narrowing two vectors at once takes no more instructions than narrowing one.
  const int sumLanes = sums[0][0].lanes();
  const bool narrows = sizeOf(block.images[0].layout.type.dtype) < 4;
  const bool pairs =
      narrows && sumLanes > 1 && sumLanes <= code.target().lanes(DType::I32) && !code.target().has("mve");
  const int step = pairs ? 2 * sumLanes : sumLanes;

  const bool isCramped = sumLanes == 1 && code.target().has("dsp") && isInteger(sums[0][0].dtype());
  const int registers = emitter_->registersAtOnce(code.target());
  const int64_t most =
      std::max(registers / ceilDiv(std::min(step, block.channels), code.target().lanes(DType::I32)), int64_t{1});
  const int64_t together = ceilDiv(block.pixels.count, ceilDiv(block.pixels.count, most));
  Vals values(arguments_.size() + 1);
  for (int first = 0; first < block.channels; first += step) {
    const int lanes = std::min(step, block.channels - first);
    loadConstants(sections, first, lanes, values);
    std::vector<Vals> pending;
    for (int pixel = 0; pixel < block.pixels.count; ++pixel) {
      // Finishing more than two sums side by side would take more registers than are left.
      for (size_t i = 0; i < sections.size() && isCramped && pixel % 2 == 0; ++i) {
        if (sections[i] && sizeOf(values[i + 1].dtype()) == 4) values[i + 1] = pinned(values[i + 1]);
      }
      const auto parts = std::span(sums[pixel]).subspan(first / sumLanes, (lanes + sumLanes - 1) / sumLanes);
      values[0] = takeLanes(joinLanes(parts), 0, lanes);
      for (size_t i = 0, image = 1; i < arguments_.size(); ++i) {
        if (sections[i]) continue;
        const int64_t stride = block.images[image].layout.strides[2];
        values[i + 1] = loadStrided(addresses[image++][pixel] + first * stride, lanes, stride);
      }
      pending.push_back(values);
      if (std::ssize(pending) < together && pixel + 1 < block.pixels.count) continue;
      const Vals results = emitter_->emitTogether(code, arguments, pending, lanes);
      for (size_t i = 0; i < results.size(); ++i)
        ingot::store(addresses[0][pixel + 1 - results.size() + i] + first, results[i]);
      pending.clear();
    }
  }
}

}  // namespace ingot
