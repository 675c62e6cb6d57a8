#include <algorithm>

#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/quantized.h"
#include "import/onnx/windows.h"
#include "support/arithmetic.h"

namespace ingot::onnx {
namespace {

struct Pool {
  Shape input;  ///< The spatial extents.
  Window declared;
  Window window;  ///< With the padding that "ceil_mode" adds.

  Window overAllAxes() const {
    Window all = window;
    all.insert(all.begin(), 2, WindowAxis());
    return all;
  }
};

Pool poolOf(const Call& call) {
  const Shape input = partFrom(call.inputOfMinimumRank(0, 3).shape(), 2);
  const Window declared = slidingWindow(call, call.integers("kernel_shape"), input);
  Window window = declared;
  for (size_t d = 0; call.flag("ceil_mode") && d < window.size(); ++d) {
    WindowAxis& axis = window[d];
    // The last window must start before the padding at the end.
    const int64_t lastStart = roundUp(input[d] + axis.before + axis.after - axis.span(), axis.stride);
    const int64_t start = lastStart < input[d] + axis.before ? lastStart : lastStart - axis.stride;
    axis.after = std::max<int64_t>(start + axis.span() - input[d] - axis.before, 0);
  }
  return {input, declared, window};
}

/// Taking the largest commutes with dequantising by a positive scale.
Operand largest(const Call& call, const std::function<Value(Value)>& pool) {
  const Operand& x = call.operand(0);
  const bool isAlike = x.dequantized && x.dequantized->isAlikeAlong(spatialAxes(call));
  const std::optional<Tensor> scales = isAlike ? call.builder().evaluate(x.dequantized->scale) : std::nullopt;
  if (!scales || !std::ranges::all_of(scales->reals(), [](double scale) { return scale > 0; })) return pool(x.value);
  return dequantize(call.builder(), {pool(x.dequantized->stored), x.dequantized->scale, x.dequantized->zero});
}

/// Where in the whole input each window's largest element lies.
Value maxPoolIndices(const Call& call, const Pool& pool, const Shape& result) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const Dims rowMajor = denseStrides(pool.input);
  Dims columnMajor = denseStrides({pool.input.rbegin(), pool.input.rend()});
  std::ranges::reverse(columnMajor);
  const int64_t taps = elementCount(call.integers("kernel_shape"));

  // A tap in the padding reads the window's first element instead.
  const auto table = [&](const Dims& strides) {
    Dims at = tapPositions(pool.window, pool.input, strides);
    for (auto row = at.begin(); row != at.end(); row += taps) {
      const auto first = std::find_if(row, row + taps, [](int64_t position) { return position >= 0; });
      std::replace(row, row + taps, int64_t{-1}, first == row + taps ? 0 : int64_t{*first});
    }
    return builder.reshape(constantIntegers(builder, DType::I32, at), {std::ssize(at) / taps, taps});
  };
  const Value planes = mergeAxes(builder, mergeAxes(builder, x, 2, x.rank()), 0, 2);
  const Value best = builder.topK(builder.gather(planes, table(rowMajor), 1), 2, 1, true).second;
  const Value reported = table(call.flag("storage_order") ? columnMajor : rowMajor);
  const Value inPlane = moveAxis(builder, builder.gather(reported, moveAxis(builder, best, 1, 0), 1, 1), 0, 1);
  const auto offset = [&](Expr position, Expr plane) { return cast(DType::I64, position) + plane * planes.shape()[1]; };
  return builder.reshape(builder.map(offset, inPlane, positions(builder, DType::I64, planes.shape()[0], 0, 3)), result);
}

Results maxPool(const Call& call) {
  const Pool pool = poolOf(call);
  const Operand result =
      largest(call, [&](Value x) { return call.builder().reduceWindow(x, Combiner::Max, pool.overAllAxes()); });
  if (!call.wantsOutput(1)) return result;
  return Operands{result, maxPoolIndices(call, pool, result.value.shape())};
}

Results globalMaxPool(const Call& call) {
  return largest(call, [&](Value x) { return call.builder().reduce(x, Combiner::Max, spatialAxes(call)); });
}

Value sumOfInput(const Call& call, const Summer& sum, Value count) {
  return sumOver(call.builder(), call.operand(0), spatialAxes(call), sum, count);
}

Value divideByCount(const Call& call, Value sum, Value count) {
  const Value mean = call.builder().map(std::divides(), sum, call.builder().cast(count, sum.dtype()));
  return call.builder().cast(mean, call.input(0).dtype());
}

/// For each place of the window, how many taps fall in the input, or in the input and its declared padding.
Value countTaps(GraphBuilder& builder, const Pool& pool, bool withPadding) {
  const int rank = static_cast<int>(pool.input.size());
  Value product = builder.constant(Scalar::ofInteger(DType::I32, 1));
  for (int d = 0; d < rank; ++d) {
    const WindowAxis& axis = pool.window[d];
    const int64_t low = withPadding ? -axis.before : 0;
    const int64_t end = pool.input[d] + (withPadding ? pool.declared[d].after : 0);
    const Shape places = {axis.outputExtent(pool.input[d])};
    checkTableSize(places);
    const Tensor counts = Tensor::generate({DType::I32, places}, [&](int64_t place) {
      const auto tapsBelow = [&](int64_t bound) {
        return std::clamp<int64_t>(ceilDiv(bound + axis.before - place * axis.stride, axis.dilation), 0, axis.size);
      };
      return Scalar::ofInteger(DType::I32, tapsBelow(end) - tapsBelow(low));
    });
    const std::optional<Scalar> same = counts.uniformValue();
    const Value factor = same ? builder.constant(*same) : alongAxis(builder, builder.constant(counts), d, rank);
    product = builder.map(std::multiplies(), product, factor);
  }
  return product;
}

Results averagePool(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Pool pool = poolOf(call);
  const auto sum = [&](Value x, DType accumulator) {
    return builder.reduceWindow(x, Combiner::Add, pool.overAllAxes(), accumulator);
  };
  return divideByCount(call, sumOfInput(call, sum, countTaps(builder, pool, false)),
                       countTaps(builder, pool, call.flag("count_include_pad")));
}

Results globalAveragePool(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Dims axes = spatialAxes(call);
  const Value count = builder.constant(Scalar::ofInteger(DType::I32, elementCount(partFrom(call.input(0).shape(), 2))));
  const auto sum = [&](Value x, DType accumulator) { return builder.reduce(x, Combiner::Add, axes, accumulator); };
  return divideByCount(call, sumOfInput(call, sum, count), count);
}

Value lpNorm(const Call& call, const std::function<Value(Value)>& sum) {
  GraphBuilder& builder = call.builder();
  const auto p = static_cast<double>(call.count("p", 2));
  const auto raise = [&](Expr x) { return p == 1 ? abs(x) : p == 2 ? x * x : pow(abs(x), p); };
  const auto root = [&](Expr x) { return p == 1 ? x : p == 2 ? sqrt(x) : pow(x, 1 / p); };
  const Value sums = sum(builder.map(raise, widen(builder, call.input(0))));
  return builder.cast(builder.map(root, sums), call.input(0).dtype());
}

Results lpPool(const Call& call) {
  const Pool pool = poolOf(call);
  return lpNorm(call, [&](Value x) { return call.builder().reduceWindow(x, Combiner::Add, pool.overAllAxes()); });
}

Results globalLpPool(const Call& call) {
  return lpNorm(call, [&](Value x) { return call.builder().reduce(x, Combiner::Add, spatialAxes(call)); });
}

/// Whether the indices are those of a MaxPool over a tensor of that shape.
bool indexesShape(const Call& call, const Shape& shape) {
  const Scope& scope = call.scope();
  return std::ranges::any_of(scope.model().mainGraph.nodes, [&](const NodeProto& node) {
    return node.type == "MaxPool" && node.outputs.size() == 2 && node.outputs[1] == call.node().inputs[1] &&
           scope.defines(node.outputs[1]) && scope.find(node.inputs[0]).value.shape() == shape;
  });
}

Results maxUnpool(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const Pool pool = poolOf(call);
  checkMagnitudes(pool.input, "the input's extents", 0);
  Shape shape = part(x.shape(), 0, 2);
  for (size_t d = 0; d < pool.input.size(); ++d) {
    const WindowAxis& axis = pool.window[d];
    shape.push_back((pool.input[d] - 1) * axis.stride + axis.size - axis.before - axis.after);
  }
  if (call.hasInput(2) && call.knownIntegers(2) != shape) {
    if (!indexesShape(call, call.knownIntegers(2))) {
      unsupported("runtimes disagree on the meaning of an output_shape other than {} or that which was pooled",
                  toString(shape));
    }
    shape = call.knownIntegers(2);
  }
  const int64_t count = x.type().elements();
  const Value blank = filled(builder, {elementCount(shape), 1}, Scalar::ofInteger(x.dtype(), 0));
  const Value indices = builder.reshape(call.input(1), {count});
  return builder.reshape(builder.scatter(blank, indices, builder.reshape(x, {count, 1})), shape);
}

constexpr Operator poolingTable[] = {
    {"AveragePool", averagePool, "auto_pad ceil_mode>=10 count_include_pad>=7 dilations>=19 kernel_shape pads strides"},
    {"GlobalAveragePool", globalAveragePool},
    {"GlobalLpPool", globalLpPool, "p"},
    {"GlobalMaxPool", globalMaxPool},
    {"LpPool", lpPool, "auto_pad ceil_mode>=18 dilations>=18 kernel_shape p pads strides"},
    {"MaxPool", maxPool, "auto_pad ceil_mode>=10 dilations>=10 kernel_shape pads storage_order>=8 strides"},
    {"MaxUnpool", maxUnpool, "kernel_shape pads strides",
     "`output_shape` must be the shape that the attributes imply, or that of the tensor whose `MaxPool` gave the "
     "indices."},
};

}  // namespace

OperatorTable poolingOperators() { return poolingTable; }

}  // namespace ingot::onnx
