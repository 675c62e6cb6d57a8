// Convolutions and matrix products.
#include "import/tflite/operators/layers.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <vector>

#include "import/axes.h"
#include "import/decompose/convolution.h"
#include "import/tflite/blockwise.h"
#include "import/tflite/layer.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/window.h"

namespace ingot::tflite {
namespace {

/// Chooses the window for a spatial axis, given the input's and the filter's extent there.
using WindowRule = std::function<WindowAxis(int axis, int64_t input, int64_t size)>;

std::vector<WindowAxis> windowOf(const Shape& image, Value filter, const WindowRule& rule) {
  std::vector<WindowAxis> window;
  for (int axis = 0; axis + 2 < filter.rank(); ++axis)
    window.push_back(rule(axis, image[axis + 1], filter.shape()[axis]));
  return window;
}

WindowRule padded(schema::Padding padding, const Dims& strides, const Dims& dilations) {
  return [=](int axis, int64_t input, int64_t size) {
    return slide(input, padding, size, strides[axis], dilations[axis]);
  };
}

/// `filter` is [spatial..., C / groups, O].
Value convolveLayer(const Operation& op, const Layer& layer, Value x, Value filter, const WindowRule& rule) {
  const int64_t groupChannels = filter.shape()[filter.rank() - 2];
  if (x.rank() != filter.rank() || groupChannels == 0 || x.shape().back() % groupChannels != 0) {
    invalid("a filter of {} does not suit an input of {}", toString(layer.filter().type()), toString(x.type()));
  }
  const int64_t groups = x.shape().back() / groupChannels;
  return layer.finish(convolve(op.builder, x, filter, windowOf(x.shape(), filter, rule), groups, layer.product()));
}

Value convolvePlain(const Operation& op, Value x, const WindowRule& rule) {
  op.inputOfRank(1, 4);
  const auto& options = op.options<schema::Conv2DOptions>();
  const Layer layer(op, {.sumType = options.sumType()}, options.activation());
  return convolveLayer(op, layer, x, op.builder.transpose(layer.filter(), {1, 2, 3, 0}), rule);
}

Value convolveDepthwise(const Operation& op, Value x, const WindowRule& rule) {
  const Shape& shape = op.inputOfRank(1, 4).shape();
  const Layer layer(op, {.channelAxis = 3, .biasNarrowsSum = false},
                    op.options<schema::DepthwiseConv2DOptions>().activation());
  return convolveLayer(op, layer, x, op.builder.reshape(layer.filter(), {shape[1], shape[2], 1, shape[3]}), rule);
}

template <typename Options>
WindowRule planarWindow(const Operation& op) {
  const auto& options = op.options<Options>();
  return padded(options.padding(), {options.strideH(), options.strideW()}, {options.dilationH(), options.dilationW()});
}

template <typename Options>
bool isPlainWindow(const Operation& op) {
  const auto& options = op.options<Options>();
  return options.padding() == schema::Padding::Valid && options.strideH() == 1 && options.strideW() == 1 &&
         options.dilationH() == 1 && options.dilationW() == 1;
}

WindowRule volumeWindow(const schema::Conv3DOptions& options) {
  return padded(options.padding(), {options.strideD(), options.strideH(), options.strideW()},
                {options.dilationD(), options.dilationH(), options.dilationW()});
}

Results conv2d(Operation& op) { return convolvePlain(op, op.input(0), planarWindow<schema::Conv2DOptions>(op)); }

Results depthwiseConv2d(Operation& op) {
  return convolveDepthwise(op, op.input(0), planarWindow<schema::DepthwiseConv2DOptions>(op));
}

Results conv3d(Operation& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  op.inputOfRank(1, 5);
  const Layer layer(op, {.channelAxis = 4}, options.activation());
  return convolveLayer(op, layer, op.input(0), layer.filter(), volumeWindow(options));
}

/// The operator names its output's shape, and pads as the convolution from that shape would.
Value convolveBack(const Operation& op, const Layer& layer, Value filter, const WindowRule& rule) {
  const Value x = op.inputOfRank(2, filter.rank());
  const Shape shape = op.integers(0, x.rank());
  if (shape.back() != filter.shape().back() || x.shape().back() != filter.shape()[x.rank() - 2]) {
    invalid("a filter of {} cannot turn {} into {}", toString(layer.filter().type()), toString(x.type()),
            toString(shape));
  }
  std::vector<WindowAxis> window = windowOf(shape, filter, rule);
  for (int axis = 1; WindowAxis& w : window) {
    w.after = (x.shape()[axis] - 1) * w.stride + w.span() - w.before - shape[axis];
    ++axis;
  }
  return convolveTransposed(op.builder, x, filter, window, 1, layer.product(),
                            [&](Value sums) { return layer.finish(sums); });
}

Results transposeConv(Operation& op) {
  const auto& options = op.options<schema::TransposeConvOptions>();
  op.inputOfRank(1, 4);
  const Layer layer(op, {.input = 2, .bias = 3, .sumType = options.sumType()}, options.activation());
  return convolveBack(op, layer, op.builder.transpose(layer.filter(), {1, 2, 3, 0}),
                      padded(options.padding(), {options.strideH(), options.strideW()}, {1, 1}));
}

Results conv3dTranspose(Operation& op) {
  const auto& options = op.options<schema::Conv3DOptions>();
  op.inputOfRank(1, 5);
  const Layer layer(op, {.input = 2, .bias = 3, .channelAxis = 3}, options.activation());
  return convolveBack(op, layer, op.builder.transpose(layer.filter(), {0, 1, 2, 4, 3}), volumeWindow(options));
}

/// MediaPipe's form. Its options are three int32: the padding, then the horizontal and the vertical stride.
Results transposeConvWithBias(Operation& op) {
  const std::string_view bytes = op.customOptions();
  std::array<int32_t, 3> options{};
  if (bytes.size() < sizeof(options)) invalid("its options are missing");
  std::memcpy(options.data(), bytes.data(), sizeof(options));
  const bool same = options[0] == 1;
  const Value x = op.inputOfRank(0, 4);
  op.inputOfRank(1, 4);
  const Layer layer(op, {}, Activation::None);
  const Value filter = op.builder.transpose(layer.filter(), {1, 2, 3, 0});
  // It pads as a convolution of its input would, not of its output.
  const WindowRule rule =
      padded(same ? schema::Padding::Same : schema::Padding::Valid, {options[2], options[1]}, {1, 1});
  return convolveTransposed(op.builder, x, filter, windowOf(x.shape(), filter, rule), 1, layer.product(),
                            [&](Value sums) { return layer.finish(sums); });
}

Value connectRows(const Operation& op, Value rows, const schema::FullyConnectedOptions& options) {
  GraphBuilder& builder = op.builder;
  if (!isBlockwise(op, 1)) {
    const Layer layer(op, {.alwaysPerChannel = false, .sumType = options.sumType()}, options.activation());
    return layer.finish(multiplyRows(builder, rows, layer.filter(), layer.product()));
  }
  Value real = multiplyBlockwise(op, rows, 1);
  if (op.has(2)) real = builder.map(std::plus<Expr>(), real, builder.reshape(op.realInput(2), {real.shape().back()}));
  return builder.cast(builder.map([&](const Expr& x) { return activate(x, options.activation()); }, real),
                      rows.dtype());
}

Results fullyConnected(Operation& op) {
  const auto& options = op.options<schema::FullyConnectedOptions>();
  if (options.weightsFormat() != 0) unsupported("shuffled weights are not supported");
  const Value x = op.input(0);
  const Shape& matrix = isBlockwise(op, 1) ? op.declared(1).shape : op.inputOfRank(1, 2).shape();
  if (matrix.size() != 2) invalid("weights of {} are no matrix", toString(matrix));
  const bool lastAxisFits = x.rank() > 0 && x.shape().back() == matrix[1];
  if (matrix[1] == 0 || x.type().elements() % matrix[1] != 0 || (options.keepRank() && !lastAxisFits)) {
    invalid("weights of {} do not suit an input of {}", toString(matrix), toString(x.type()));
  }
  const Value rows = op.builder.reshape(x, {x.type().elements() / matrix[1], matrix[1]});
  const Value result = connectRows(op, rows, options);
  if (!options.keepRank()) return result;
  Shape shape = x.shape();
  shape.back() = matrix[0];
  return op.builder.reshape(result, shape);
}

Value swapLastAxes(GraphBuilder& builder, Value x) { return moveAxis(builder, x, x.rank() - 2, x.rank() - 1); }

Results batchMatMul(Operation& op) {
  const auto& options = op.options<schema::BatchMatMulOptions>();
  const int rank = op.input(1).rank();
  if (std::min(op.input(0).rank(), rank) < 2) invalid("both operands must have rank 2 or more");
  const Value x = options.transposeX() ? swapLastAxes(op.builder, op.input(0)) : op.input(0);
  const auto oriented = [&](Value y) { return options.transposeY() ? swapLastAxes(op.builder, y) : y; };
  // The reference multiplies the stored numbers here, which need no scales.
  if (op.outputEncoding().dtype == DType::I32 && x.dtype() == DType::I8 && op.input(1).dtype() == DType::I8)
    return op.builder.matmul(x, oriented(op.input(1)), {DType::I32});
  const Layer layer(
      op, {.channelAxis = rank - (options.transposeY() ? 2 : 1), .batchAxes = rank - 2, .alwaysPerChannel = false},
      Activation::None);
  const Value sums = op.builder.matmul(x, oriented(layer.filter()), layer.product());
  return op.outputEncoding().dtype == DType::I32 ? op.builder.cast(sums, DType::I32) : layer.finish(sums);
}

}  // namespace

OperatorFamily layerOperators() {
  return {"Convolutions and matrix products",
          {{"BATCH_MATMUL", batchMatMul},
           {"CONV_2D", conv2d},
           {"CONV_3D", conv3d},
           {"CONV_3D_TRANSPOSE", conv3dTranspose},
           {"CUSTOM:Convolution2DTransposeBias", transposeConvWithBias},
           {"DEPTHWISE_CONV_2D", depthwiseConv2d},
           {"FULLY_CONNECTED", fullyConnected, "No shuffled weights."},
           {"TRANSPOSE_CONV", transposeConv}}};
}

Value unwrapDilatedConvolution(const Operation& batchToSpace) {
  const std::optional<Operation> plain = batchToSpace.producer(0, "CONV_2D");
  const std::optional<Operation> conv = plain ? plain : batchToSpace.producer(0, "DEPTHWISE_CONV_2D");
  if (!conv || !(plain ? isPlainWindow<schema::Conv2DOptions> : isPlainWindow<schema::DepthwiseConv2DOptions>)(*conv))
    return {};
  const std::optional<Operation> spaceToBatch = conv->producer(0, "SPACE_TO_BATCH_ND");
  const Dims block = batchToSpace.integers(1);
  if (!spaceToBatch || block.size() != 2 || spaceToBatch->integers(1) != block) return {};

  const Dims pads = spaceToBatch->integers(2, 4);
  const Dims crops = batchToSpace.integers(2, 4);
  const auto dilated = [&](int axis, int64_t /*input*/, int64_t size) {
    return WindowAxis{size, 1, block[axis], pads[2 * axis] - crops[2 * axis], pads[2 * axis + 1] - crops[2 * axis + 1]};
  };
  return (plain ? convolvePlain : convolveDepthwise)(*conv, spaceToBatch->input(0), dilated);
}

}  // namespace ingot::tflite
