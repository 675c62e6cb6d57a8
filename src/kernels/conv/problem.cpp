#include "kernels/conv/problem.h"

#include <algorithm>

#include <fmt/core.h>

#include "graph/interpreter.h"

namespace ingot {
namespace {

bool overhangs(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  return axis.before > 0 || (outputs - 1) * axis.stride + axis.span() > inputs;
}

}  // namespace

ProductProblem::ProductProblem(const Node& node, bool standUp)
    : channels(node.operands[0].shape().back()),
      outputChannels(node.results[0].shape.back()),
      input(node.operands[0].dtype()),
      filter(node.operands[1].dtype()) {
  const auto* conv = node.as<op::Conv>();
  const Product& product = productOf(node);
  accumulator = product.accumulator;
  inputZero = product.inputZero;
  filterZero = product.filterZero;
  sparseFilter = product.sparseFilter;
  conv ? readConv(*conv, standUp && node.operands[0].shape()[1] == 1) : readMatMul(node);

  const Shape& result = node.results[0].shape;
  outerShape.assign(result.begin(), result.begin() + rowAxis);
  height = node.operands[0].shape()[rowAxis];
  outputHeight = result[rowAxis];
  if (columnAxis) {
    width = node.operands[0].shape()[*columnAxis];
    outputWidth = result[*columnAxis];
  }
  const Tensor* constant = node.operands[1].stored();
  if (constant && constant->elements() == patch().depth() * outputChannels) {
    weights = constant->reshaped({patch().depth(), outputChannels});
    isSealed = weights->seal().has_value();
    if (isInteger(filter)) weightBounds_ = boundsOf(*weights);
  }
  boundSums();
}

void ProductProblem::readConv(const op::Conv& conv, bool standUp) {
  const bool turns = standUp && conv.window[0] == WindowAxis{};
  rowAxis = turns ? 2 : 1;
  if (!turns) columnAxis = 2;
  window = turns ? std::array{conv.window[1], WindowAxis{}} : conv.window;
  groups = conv.groups;
}

void ProductProblem::readMatMul(const Node& node) {
  const int rank = node.results[0].rank();
  const bool sharesFilter = rank > 2 && node.operands[1].shape()[rank - 3] == 1 && node.results[0].shape[rank - 3] > 1;
  rowAxis = sharesFilter ? rank - 3 : rank - 2;
  if (sharesFilter) columnAxis = rank - 2;
}

void ProductProblem::boundSums() {
  if (!isInteger(accumulator)) return;
  sumBounds = boundsOf(accumulator);
  if (!isInteger(filter) || !isInteger(input) || sizeOf(input) > 2 || sizeOf(filter) > 2) return;

  const bool isKnown = weights && !isSealed;
  const Interval anyWeight = weightBounds_.value_or(*boundsOf(filter));
  const int64_t ofAnyWeights = patch().depth() * (anyWeight.magnitude() + std::abs(filterZero));
  if (!isKnown && ofAnyWeights > INT32_MAX) return;
  std::vector<int64_t> magnitudes(outputChannels, isKnown ? 0 : ofAnyWeights);
  const std::vector<int64_t> values = isKnown ? weights->integers() : std::vector<int64_t>();
  for (size_t i = 0; i < values.size(); ++i) magnitudes[i % outputChannels] += std::abs(values[i] - filterZero);
  const int64_t zero = isSealed && hasInputZero() ? boundsOf(input)->magnitude() : std::abs(inputZero);
  const int64_t largest = std::ranges::max(magnitudes) * (boundsOf(input)->magnitude() + zero);
  if (largest > INT32_MAX || !isSignedInteger(accumulator) || sizeOf(accumulator) < 4) return;
  accumulator = DType::I32;
  sumBounds = {-largest, largest};
}

PatchShape ProductProblem::patch() const {
  const bool columnsAdjoin = groups == 1 && window[1].dilation == 1;
  if (columnsAdjoin) return {window[0].size, 1, window[1].size * channels};
  return {window[0].size, window[1].size, groupChannels()};
}

bool ProductProblem::isPadded() const { return hasPaddedRows() || overhangs(window[1], width, outputWidth); }

bool ProductProblem::hasPaddedRows() const { return overhangs(window[0], height, outputHeight); }

std::optional<Interval> ProductProblem::centredBounds() const {
  if (!weightBounds_) return std::nullopt;
  return Interval{weightBounds_->low - filterZero, weightBounds_->high - filterZero};
}

bool ProductProblem::weightsFit(DType dtype) const {
  return weightBounds_ && centredBounds()->within(*boundsOf(dtype));
}

std::vector<int64_t> ProductProblem::weightMagnitudes() const {
  if (isSealed) return std::vector(weights->elements(), centredBounds()->magnitude());
  std::vector<int64_t> magnitudes = weights->integers();
  for (int64_t& weight : magnitudes) weight = std::abs(weight - filterZero);
  return magnitudes;
}

Tensor ProductProblem::centredWeights(DType dtype) const {
  if (filterZero == 0) return weights->converted(dtype);
  return evaluate(cast(dtype, cast(accumulator, Expr::argument(0, filter)) - filterZero), {&*weights, 1});
}

Tensor ProductProblem::offsetWeights(DType dtype, int64_t offset) const {
  return evaluate(cast(dtype, cast(DType::I32, Expr::argument(0, filter)) + offset), {&*weights, 1});
}

std::vector<int64_t> ProductProblem::zeroPointTerms(int64_t zero, int64_t first, int64_t count) const {
  std::vector<uint64_t> sums(outputChannels, -static_cast<uint64_t>(filterZero) * count);
  for (int64_t i = first * outputChannels; i < (first + count) * outputChannels; ++i) {
    sums[i % outputChannels] += weights->at(i).integer();
  }
  std::vector<int64_t> products;
  for (const uint64_t sum : sums) products.push_back(static_cast<int64_t>(-sum * zero));
  return products;
}

std::vector<Interval> ProductProblem::channelBounds() const {
  if (!sumBounds || sumBounds->low == boundsOf(accumulator)->low) return {};
  if (!weights || packsFilter || isSealed) return std::vector(outputChannels, *sumBounds);
  const Interval x{boundsOf(input)->low - inputZero, boundsOf(input)->high - inputZero};
  std::vector<Interval> sums(outputChannels, {0, 0});
  const std::vector<int64_t> values = weights->integers();
  for (size_t i = 0; i < values.size(); ++i) {
    // Padding makes a term 0.
    const auto [low, high] =
        std::minmax({x.low * (values[i] - filterZero), x.high * (values[i] - filterZero), int64_t{0}});
    sums[i % outputChannels].low += low;
    sums[i % outputChannels].high += high;
  }
  return sums;
}

Range ProductProblem::inputRows(Range outputRows) const {
  const WindowAxis& axis = window[0];
  const int64_t begin = outputRows.begin * axis.stride - axis.before;
  const int64_t end = (outputRows.end - 1) * axis.stride - axis.before + axis.span();
  return {std::clamp<int64_t>(begin, 0, height), std::clamp<int64_t>(end, 0, height)};
}

Operand ProductProblem::image(const Operand& operand, const Vals& outerIndices) const {
  const Layout& whole = operand.layout;
  Layout layout{{whole.type.dtype, {}}, {}, {}};
  for (const std::optional<int> axis : {std::optional(rowAxis), columnAxis, std::optional(whole.type.rank() - 1)}) {
    layout.type.shape.push_back(axis ? whole.type.shape[*axis] : 1);
    layout.strides.push_back(layout.type.shape.back() == 1 ? 0 : whole.strides[*axis]);
  }
  if (whole.ring) layout.ring = Ring{0, whole.ring->rows};
  return {std::move(layout), operand.at(outerIndices), operand.alignmentOfLines()};
}

void ProductProblem::forEachImage(CodeBuilder& code, const std::function<void(const Vals&)>& body) const {
  Vals indices;
  const std::function<void()> nest = [&] {
    if (indices.size() == outerShape.size()) return body(indices);
    repeat(code, outerShape[indices.size()], [&](Val index) {
      indices.push_back(index);
      nest();
      indices.pop_back();
    });
  };
  nest();
}

std::string ProductProblem::describe(std::string_view kind) const {
  const int64_t stride = std::max(window[0].stride, window[1].stride);
  return fmt::format("{} {}x{}{}", kind, window[0].size, window[1].size, stride > 1 ? fmt::format("/{}", stride) : "");
}

const Product& productOf(const Node& node) {
  const auto* conv = node.as<op::Conv>();
  return conv ? conv->product : node.as<op::MatMul>()->product;
}

bool isByteProduct(const ProductProblem& problem, DType weights) {
  return isInteger(problem.input) && sizeOf(problem.input) == 1 && problem.accumulator == DType::I32 &&
         problem.weightsFit(weights);
}

bool isWordProduct(const ProductProblem& problem, DType weights) {
  return problem.input == DType::I16 && problem.accumulator == DType::I32 && problem.weightsFit(weights);
}

}  // namespace ingot
