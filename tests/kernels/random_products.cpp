#include "kernels/random_products.h"

#include <fmt/core.h>

namespace ingot {
namespace {

void addConv(Problems& problems, const Numbers& numbers, bool depthwise) {
  const Shape image = problems.awkwardShape(2, 60);
  const int64_t groups = depthwise ? problems.oneOf({2, 3, 8, 13, 24}) : problems.oneOf({1, 1, 1, 2, 3});
  const int64_t inputs = depthwise ? 1 : problems.oneOf({1, 3, 4, 8, 16, 19, 36});
  const int64_t outputs = depthwise ? problems.oneOf({1, 1, 1, 2, 3, 8}) : problems.oneOf({1, 2, 5, 8, 16, 27});
  const std::array window{anyWindow(problems, image[0]), anyWindow(problems, image[1])};
  const Value x = problems.viewedInput(
      problems.ordinary({numbers.input, {problems.oneOf({1, 1, 2}), image[0], image[1], groups * inputs}}));
  const Value filter = filterOf(problems, numbers, {window[0].size, window[1].size, inputs, groups * outputs});
  const op::Conv conv{window, groups, productOf(problems, numbers), Expr::argument(0, numbers.accumulator)};
  expectProduct(problems, "conv", conv, {x, filter});
}

void addMatMul(Problems& problems, const Numbers& numbers) {
  Shape a = problems.awkwardShape(problems.oneOf({1, 1, 2, 3}), 40);
  Shape b = a;
  for (int64_t& extent : b) extent = problems.chance(0.7) ? 1 : extent;
  b.back() = problems.oneOf({0, 1, 3, 16, 37, 64, 150, 301});
  a.push_back(b.back());
  b.push_back(problems.oneOf({1, 3, 12, 32, 77}));
  const op::MatMul matmul{productOf(problems, numbers), Expr::argument(0, numbers.accumulator)};
  const Value x = problems.viewedInput(problems.ordinary({numbers.input, a}));
  expectProduct(problems, "matmul", matmul, {x, filterOf(problems, numbers, b)});
}

}  // namespace

Product productOf(Problems& problems, const Numbers& numbers) {
  const bool hasZero = sizeOf(numbers.input) == 1 && problems.chance(0.8);
  return {numbers.accumulator, hasZero ? problems.ordinary({numbers.input, {}}).at(0).integer() : 0,
          numbers.filterZero};
}

Value filterOf(Problems& problems, const Numbers& numbers, const Shape& shape) {
  const TensorType type{numbers.filter, shape};
  const Tensor weights = numbers.isSymmetric ? problems.random().tensor(type, -127, 127) : problems.ordinary(type);
  return problems.chance(0.85) ? problems.graph().constant(weights) : problems.viewedInput(weights);
}

template <typename Primitive>
void expectProduct(Problems& problems, const std::string& name, Primitive primitive, std::vector<Value> operands) {
  GraphBuilder& graph = problems.graph();
  const DType accumulator = primitive.product.accumulator;
  const Shape shape = graph.add(primitive, operands).results[0].shape;
  Shape channels(shape.size(), 1);
  channels.back() = shape.back();
  const auto operand = [&](Value value) {
    operands.push_back(value);
    return Expr::argument(static_cast<int>(operands.size()) - 2, value.dtype());
  };
  const auto perChannel = [&](DType dtype, double low, double high) {
    const Shape extent = problems.chance(0.8) ? channels : Shape(shape.size(), 1);
    return operand(graph.constant(problems.random().tensor({dtype, extent}, low, high)));
  };

  Expr& result = primitive.epilogue;
  const double largestBias = isFloat(accumulator) ? 4 : 3000;
  if (problems.chance(0.8)) result = result + perChannel(accumulator, -largestBias, largestBias);
  if (accumulator == DType::I32 && problems.chance(0.8)) {
    const int64_t zero = problems.random().integer(-128, 40);
    const Expr multiplier = perChannel(DType::I32, 1 << 30, INT32_MAX);
    const Expr shift = problems.chance(0.8) ? perChannel(DType::I32, -11, -7) : perChannel(DType::I32, -31, 1);
    result = problems.chance(0.8) ? rescaleTwice(result, multiplier, shift) : rescaleOnce(result, multiplier, shift);
    result = cast(DType::I8, clamp(result + zero, problems.oneOf<int64_t>({zero, -128}), 127));
  } else if (problems.chance(0.5)) {
    result = max(result, 0);
  }
  if (problems.chance(0.3)) result = result + operand(problems.viewedInput(problems.ordinary({result.dtype(), shape})));

  const double weightScale = isInteger(operands[1].dtype()) ? 32 : 1;
  problems.expectThroughView(
      fmt::format("{} of {} and {}", name, toString(operands[0].type()), toString(operands[1].type())),
      graph.add(primitive, operands).result(), {1e-6, 1e-3 * weightScale});
}

template void expectProduct(Problems&, const std::string&, op::Conv, std::vector<Value>);
template void expectProduct(Problems&, const std::string&, op::MatMul, std::vector<Value>);

WindowAxis anyWindow(Problems& problems, int64_t extent) {
  WindowAxis axis;
  do {
    axis = {problems.oneOf({1, 1, 2, 3, 3, 5}), problems.oneOf({1, 1, 1, 2, 3}), problems.oneOf({1, 1, 1, 2})};
    if (problems.chance(0.6)) {
      axis.before = problems.random().integer(0, axis.span());
      axis.after = problems.random().integer(0, axis.span());
    }
  } while (axis.outputExtent(extent) == 0);
  return axis;
}

void addOneOfEach(Problems& problems, const std::function<Numbers()>& numbers) {
  addConv(problems, numbers(), /*depthwise=*/false);
  addConv(problems, numbers(), /*depthwise=*/true);
  addMatMul(problems, numbers());
}

void checkIntegers(const Target& target, Goal goal, uint64_t seed) {
  Problems all(target, seed);
  for (const Numbers& numbers :
       {bytes, symmetricBytes, symmetricBytes, legacyBytes, words, Numbers{DType::I8, DType::I16, DType::I32}}) {
    addOneOfEach(all, [&] { return numbers; });
  }
  std::move(all).check({.goal = goal});
}

}  // namespace ingot
