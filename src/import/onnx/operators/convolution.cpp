#include "import/decompose/convolution.h"

#include <algorithm>

#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "import/onnx/contraction.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/windows.h"

namespace ingot::onnx {
namespace {

Operand withBias(const Call& call, const Operand& result) {
  if (!call.hasInput(2)) return result;
  const Value bias = call.input(2);
  const int64_t channels = result.value.shape()[1];
  if (bias.type().elements() != channels)
    invalid("a bias of {} does not suit {} channels", toString(bias.type()), channels);
  return call.builder().map(std::plus(), result.value, alongAxis(call.builder(), bias, 1, result.value.rank()));
}

Results conv(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Shape kernel = kernelOf(call);
  const Value input = call.input(0);
  const int rank = input.rank();
  const Window window = slidingWindow(call, kernel, partFrom(input.shape(), 2));
  const int64_t groups = call.count("group", 1);
  if (input.shape()[1] != elementCount({call.input(1).shape()[1], groups})) {
    invalid("an input of {} does not suit a filter of {} with group = {}", toString(input.type()),
            toString(call.input(1).type()), groups);
  }
  const auto apply = [&](Value x, Value filter, const Product& product) {
    filter = builder.transpose(filter, joined(axisRange(2, rank), {1, 0}));
    return channelsFirst(builder, convolve(builder, channelsLast(builder, x), filter, window, groups, product));
  };
  Contraction contraction{.apply = apply, .filterAxis = 0, .resultAxis = 1 - rank};
  if (groups == input.shape()[1] && groups == call.input(1).shape()[0]) contraction.inputAxis = 1;
  return withBias(call, contract(call, contraction));
}

/// An attribute with a number for each spatial axis; some exporters put the batch and the channels first.
Dims spatialList(const Call& call, std::string_view name, int count) {
  Dims list = call.integers(name);
  if (list.size() == count + 2) list = partFrom(list, 2);
  if (!list.empty() && list.size() != count) invalid("{} is {} for {} spatial axes", name, toString(list), count);
  checkMagnitudes(list, name, 0);
  return list;
}

Window transposedWindow(const Call& call) {
  const Shape kernel = kernelOf(call);
  const Shape input = partFrom(call.input(0).shape(), 2);
  checkMagnitudes(input, "the input's extents", 0);
  Window window = explicitWindow(call, kernel);
  const Dims extra = spatialList(call, "output_padding", kernel.size());
  const Shape requested = spatialList(call, "output_shape", kernel.size());
  const std::string_view mode = call.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  for (size_t d = 0; d < window.size(); ++d) {
    WindowAxis& axis = window[d];
    const int64_t appended = extra.empty() ? 0 : extra[d];
    if (!requested.empty() || mode.starts_with("SAME")) {
      const int64_t full = (input[d] - 1) * axis.stride + axis.span() + appended;
      const int64_t excess = full - (requested.empty() ? input[d] * axis.stride : requested[d]);
      const int64_t cropped = std::max<int64_t>(excess, 0);
      axis.before = mode == "SAME_UPPER" ? cropped / 2 : cropped - cropped / 2;
      axis.after = (requested.empty() ? cropped : excess) - axis.before;
    }
    axis.after -= appended;
  }
  return window;
}

Results convTranspose(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Window window = transposedWindow(call);
  const int rank = call.input(0).rank();
  const int64_t groups = call.count("group", 1);
  const int64_t channels = call.input(0).shape()[1];
  if (call.input(1).shape()[0] != channels || channels % groups != 0) {
    invalid("an input of {} does not suit a filter of {} with group = {}", toString(call.input(0).type()),
            toString(call.input(1).type()), groups);
  }
  const auto apply = [&](Value x, Value filter, const Product& product) {
    // [C, O / groups, kernel...] becomes [kernel..., C / groups, O].
    filter = builder.reshape(filter, joined({groups, channels / groups}, partFrom(filter.shape(), 1)));
    filter =
        mergeAxes(builder, builder.transpose(filter, joined(axisRange(3, rank + 1), {1, 0, 2})), rank - 1, rank + 1);
    return channelsFirst(builder,
                         convolveTransposed(builder, channelsLast(builder, x), filter, window, groups, product));
  };
  const std::optional<int> filterAxis = groups == 1 ? std::optional(1) : std::nullopt;
  return withBias(call, contract(call, {.apply = apply, .filterAxis = filterAxis, .resultAxis = 1 - rank}));
}

Results columnsToImage(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value columns = call.inputOfRank(0, 3);
  const Shape image = call.knownIntegers(1);
  const Shape block = call.knownIntegers(2);
  checkMagnitudes(image, "the image's shape", 0);
  const Window window = slidingWindow(call, block, image);
  const int64_t pixels = elementCount(image);
  const int64_t taps = elementCount(block);
  const int64_t batch = columns.shape()[0];
  const int64_t channels = columns.shape()[1] / taps;

  // What falls in the padding is added to a spare pixel.
  Dims targets = tapPositions(window, image, denseStrides(image));
  std::ranges::replace(targets, -1, pixels);
  const Value planes = builder.reshape(columns, {batch * channels, taps, elementCount(outputExtents(window, image))});
  const Value updates = mergeAxes(builder, builder.transpose(widen(builder, planes), {2, 1, 0}), 0, 2);
  const Value blank = filled(builder, {pixels + 1, batch * channels}, Scalar::ofInteger(updates.dtype(), 0));
  const Value sums = builder.scatter(blank, constantIntegers(builder, DType::I32, targets), updates, Combiner::Add);
  const Value result = builder.transpose(builder.sliceAxis(sums, 0, 0, pixels), {1, 0});
  return builder.cast(builder.reshape(result, joined({batch, channels}, image)), columns.dtype());
}

constexpr Operator convolutionTable[] = {
    {"Col2Im", columnsToImage, "dilations pads strides"},
    {"Conv", conv, convolutionAttributes},
    {"ConvTranspose", convTranspose, "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
};

}  // namespace

OperatorTable convolutionOperators() { return convolutionTable; }

}  // namespace ingot::onnx
