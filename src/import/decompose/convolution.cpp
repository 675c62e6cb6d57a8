#include "import/decompose/convolution.h"

#include <algorithm>
#include <numeric>

#include "import/axes.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot {
namespace {

/// Keeps all window arithmetic far from overflow.
constexpr int64_t maxWindowValue = int64_t{1} << 30;
/// The most convolutions that one operator may be split into.
constexpr int64_t maxParts = 1 << 14;

void completeWindow(Value x, Value filter, std::vector<WindowAxis>& window) {
  if (window.empty() || x.rank() != std::ssize(window) + 2 || filter.rank() != x.rank()) {
    invalid("an input of {} and a filter of {} do not suit a convolution over {} axes", toString(x.type()),
            toString(filter.type()), window.size());
  }
  for (size_t axis = 0; axis < window.size(); ++axis) {
    WindowAxis& w = window[axis];
    w.size = filter.shape()[axis];
    if (w.size < 1 || w.stride < 1 || w.dilation < 1) invalid("a filter's size, stride and dilation must be positive");
    for (const int64_t value : {w.size, w.stride, w.dilation, w.before, w.after}) {
      if (value > maxWindowValue || value < -maxWindowValue) unsupported("{} is too large for a window", value);
    }
  }
}

Value zeros(GraphBuilder& builder, DType dtype, const Shape& shape) {
  return filled(builder, shape, Scalar::ofInteger(dtype, 0));
}

Shape resultShape(Value x, Value filter, const std::vector<WindowAxis>& window) {
  Shape shape = x.shape();
  for (size_t axis = 0; axis < window.size(); ++axis) shape[axis + 1] = window[axis].outputExtent(shape[axis + 1]);
  shape.back() = filter.shape().back();
  return shape;
}

/// Adds up one convolution for each tap of the first axis, whose outputs join the batch.
Value convolveByTaps(GraphBuilder& builder, Value x, Value filter, const std::vector<WindowAxis>& window,
                     int64_t groups, const Product& product) {
  if (elementCount(part(filter.shape(), 0, filter.rank() - 4)) > maxParts) {
    unsupported("a filter of {} has too many taps", toString(filter.type()));
  }
  const WindowAxis& first = window.front();
  const int64_t outputs = first.outputExtent(x.shape()[1]);
  const Value padded =
      padAxis(builder, x, 1, first.before, first.after, Scalar::ofInteger(x.dtype(), product.inputZero));

  const Shape planes = joined({elementCount({x.shape()[0], outputs})}, partFrom(x.shape(), 2));
  const Shape tapShape = partFrom(filter.shape(), 1);
  Value sum;
  for (int64_t tap = 0; tap < first.size; ++tap) {
    const Value input =
        builder.reshape(builder.sliceAxis(padded, 1, tap * first.dilation, outputs, first.stride), planes);
    const Value weights = builder.reshape(builder.sliceAxis(filter, 0, tap, 1), tapShape);
    const Value term = convolve(builder, input, weights, {window.begin() + 1, window.end()}, groups, product);
    sum = sum ? builder.map(std::plus<Expr>(), sum, term) : term;
  }
  return sum;
}

class TransposedConvolution {
 public:
  GraphBuilder& builder;
  Value x;
  std::vector<WindowAxis> window;
  int64_t groups;
  Product product;
  std::function<Value(Value)> finish;
  Shape shape;

  /// `phase` holds the plain windows chosen for the first axes, and `filter` their taps; null if there are none.
  Value interleavePhases(Value filter, const std::vector<WindowAxis>& phase) const {
    const int axis = static_cast<int>(phase.size());
    if (phase.size() == window.size()) return finish(sums(filter, phase));

    const int64_t phases = std::min(window[axis].stride, shape[axis + 1]);
    GraphBuilder::Values parts;
    for (int64_t offset = 0; offset < phases; ++offset) {
      std::vector<WindowAxis> longer = phase;
      const Value taps = selectPhase(filter, axis, offset, longer.emplace_back());
      parts.push_back(insertAxis(builder, interleavePhases(taps, longer), axis + 2));
    }
    const Value interleaved = mergeAxes(builder, builder.concat(parts, axis + 2), axis + 1, axis + 3);
    return builder.sliceAxis(interleaved, axis + 1, 0, shape[axis + 1]);
  }

 private:
  int64_t phaseExtent(int axis) const { return ceilDiv(shape[axis + 1], window[axis].stride); }

  /// The taps that reach outputs offset, offset + stride, ..., last first, and the window that applies them.
  Value selectPhase(Value filter, int axis, int64_t offset, WindowAxis& plain) const {
    const WindowAxis& w = window[axis];
    const int64_t common = std::gcd(w.stride, w.dilation);
    const int64_t tapStep = w.stride / common;
    const auto distance = [&](int64_t tap) { return tap * w.dilation - w.before - offset; };
    int64_t last = w.size - 1;
    while (last >= 0 && last >= w.size - tapStep && distance(last) % w.stride != 0) --last;
    if (!filter || last < 0 || last < w.size - tapStep) return {};

    plain = {.size = last / tapStep + 1, .dilation = w.dilation / common, .before = distance(last) / w.stride};
    plain.after = phaseExtent(axis) - 1 + plain.span() - x.shape()[axis + 1] - plain.before;
    return builder.sliceAxis(filter, axis, last, plain.size, -tapStep);
  }

  Value sums(Value filter, const std::vector<WindowAxis>& phase) const {
    if (filter) return convolve(builder, x, filter, phase, groups, product);
    Shape phaseShape = shape;
    for (int axis = 0; axis < std::ssize(window); ++axis) phaseShape[axis + 1] = phaseExtent(axis);
    return zeros(builder, product.accumulator, phaseShape);
  }
};

}  // namespace

Value convolve(GraphBuilder& builder, Value x, Value filter, std::vector<WindowAxis> window, int64_t groups,
               const Product& product) {
  completeWindow(x, filter, window);
  const Shape shape = resultShape(x, filter, window);
  if (elementCount(shape) == 0) return zeros(builder, product.accumulator, shape);

  for (int axis = 1; WindowAxis& w : window) {
    const int64_t start = std::max<int64_t>(-w.before, 0);
    const int64_t kept = x.shape()[axis] + std::min<int64_t>(w.after, 0) - start;
    if (kept <= 0) return zeros(builder, product.accumulator, shape);
    x = builder.sliceAxis(x, axis++, start, kept);
    w.before = std::max<int64_t>(w.before, 0);
    w.after = std::max<int64_t>(w.after, 0);
  }
  if (window.size() == 2) return builder.conv(x, filter, {window[0], window[1]}, groups, product);
  if (window.size() > 2) return builder.reshape(convolveByTaps(builder, x, filter, window, groups, product), shape);
  const Value row = insertAxis(builder, x, 1);
  const Value rowFilter = insertAxis(builder, filter, 0);
  return builder.reshape(builder.conv(row, rowFilter, {WindowAxis(), window[0]}, groups, product), shape);
}

Value convolveTransposed(GraphBuilder& builder, Value x, Value filter, std::vector<WindowAxis> window, int64_t groups,
                         const Product& product, const std::function<Value(Value)>& finish) {
  completeWindow(x, filter, window);
  Shape shape = x.shape();
  shape.back() = filter.shape().back();
  int64_t phases = 1;
  for (int axis = 1; const WindowAxis& w : window) {
    int64_t& extent = shape[axis++];
    if (extent > maxWindowValue) unsupported("{} is too large for a transposed convolution", toString(x.type()));
    extent = (extent - 1) * w.stride + w.span() - w.before - w.after;
    if (extent < 0) invalid("the padding of a transposed convolution exceeds its output");
    phases *= std::min(w.stride, extent);
    if (phases > maxParts) unsupported("the strides of a transposed convolution multiply to more than {}", maxParts);
  }
  const std::function<Value(Value)> finishPhase = finish ? finish : [](Value sums) { return sums; };
  if (elementCount(shape) == 0) return finishPhase(zeros(builder, product.accumulator, shape));
  const TransposedConvolution whole{builder, x, std::move(window), groups, product, finishPhase, shape};
  return whole.interleavePhases(filter, {});
}

}  // namespace ingot
