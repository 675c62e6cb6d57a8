// Operators that read an image at coordinates computed when the bundle runs.
#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"
#include "import/onnx/windows.h"

namespace ingot::onnx {
namespace {

enum class Interpolation : uint8_t { Nearest = 1, Linear = 2, Cubic = 4 };  // The number of taps along an axis.
enum class Outside : uint8_t { Zeros, Border, MirrorAtCentres, MirrorAtEdges };

/// A tap's pixel, for any position within +-2^30.
Expr pixelAt(const Expr& position, int64_t extent, Outside outside) {
  if (outside == Outside::Zeros || outside == Outside::Border || extent == 1) return clamp(position, 0, extent - 1);
  const int64_t shared = outside == Outside::MirrorAtEdges ? 1 : 0;
  const int64_t period = 2 * (extent - 1 + shared);
  const Expr phase = select(position < 0, -shared - position, position) % period;
  return select(phase < extent, phase, period - shared - phase);
}

Expr weightAt(const Expr& distance, Interpolation interpolation) {
  constexpr double a = -0.75;
  if (interpolation == Interpolation::Nearest) return Scalar::ofInteger(distance.dtype(), 1);
  if (interpolation == Interpolation::Linear) return 1 - distance;
  return select(distance <= 1, (distance * (a + 2) - (a + 3)) * distance * distance + 1,
                (((distance - 5) * distance + 8) * distance - 4) * a);
}

/// The pixels of image[N, C, spatial...] around P points, times their weights, as [N, C, P, taps]. There is a tensor of
/// coordinates [N, P], in pixels, for each spatial axis.
Value weightedTaps(GraphBuilder& builder, Value image, const Values& coordinates, Interpolation interpolation,
                   Outside outside) {
  const int axes = static_cast<int>(coordinates.size());
  const int taps = static_cast<int>(interpolation);
  checkMagnitudes({elementCount(partFrom(image.shape(), 2))}, "the number of pixels", 1);
  Value pixels = builder.constant(Scalar::ofInteger(DType::I32, 0));
  Value weights = builder.constant(Scalar::ofInteger(image.dtype(), 1));
  for (int d = 0; d < axes; ++d) {
    const int64_t extent = image.shape()[2 + d];
    const Value at = builder.reshape(coordinates[d], joined(coordinates[d].shape(), Shape(axes, 1)));
    const Value tap = positions(builder, image.dtype(), taps, 2 + d, 2 + axes);
    const auto position = [&](const Expr& x, const Expr& t) {
      return taps == 1 ? roundEven(x) : floor(x) + t - (taps / 2 - 1);
    };
    const auto addAxis = [&](Expr earlier, Expr x, Expr t) {
      return earlier * extent + pixelAt(cast(DType::I32, clamp(position(x, t), -0x1p30, 0x1p30)), extent, outside);
    };
    const auto weigh = [&](Expr earlier, Expr x, Expr t) {
      const Expr p = position(x, t);
      const Expr weight = earlier * weightAt(abs(x - p), interpolation);
      return outside == Outside::Zeros ? select((p >= 0) & (p < extent), weight, 0) : weight;
    };
    pixels = builder.map(addAxis, pixels, at, tap);
    weights = builder.map(weigh, weights, at, tap);
  }
  const Value values =
      builder.gather(mergeAxes(builder, image, 2, image.rank()), mergeAxes(builder, pixels, 2, 2 + axes), 2, 1);
  return builder.map([](Expr value, Expr weight) { return select(equal(weight, 0), 0, value * weight); }, values,
                     insertAxis(builder, mergeAxes(builder, weights, 2, 2 + axes), 1));
}

Value realPixels(GraphBuilder& builder, Value x) { return builder.cast(x, floatTypeFor(x.dtype())); }

Results gridSample(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value image = realPixels(builder, call.inputOfMinimumRank(0, 3));
  const int axes = image.rank() - 2;
  const Value grid = builder.cast(call.inputOfRank(1, image.rank()), image.dtype());
  if (grid.shape().back() != axes)
    invalid("a grid of {} does not suit {}", toString(grid.type()), toString(image.type()));
  const bool corners = call.flag("align_corners");
  const std::string_view mode = call.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string_view padding = call.choice("padding_mode", {"zeros", "border", "reflection"});

  Values coordinates;
  for (int d = 0; d < axes; ++d) {
    const int64_t extent = image.shape()[2 + d];
    const auto toPixels = [&](Expr x) { return corners ? (x + 1) / 2 * (extent - 1) : ((x + 1) * extent - 1) / 2; };
    const Value normalised = builder.sliceAxis(grid, axes + 1, axes - 1 - d, 1);
    coordinates.push_back(builder.map(toPixels, mergeAxes(builder, normalised, 1, grid.rank())));
  }
  const Interpolation interpolation = mode == "nearest"          ? Interpolation::Nearest
                                      : mode.ends_with("linear") ? Interpolation::Linear
                                                                 : Interpolation::Cubic;
  const Outside mirror = corners ? Outside::MirrorAtCentres : Outside::MirrorAtEdges;
  const Outside outside = padding == "zeros" ? Outside::Zeros : padding == "border" ? Outside::Border : mirror;
  const Value sums =
      builder.reduce(weightedTaps(builder, image, coordinates, interpolation, outside), Combiner::Add, {3});
  const Shape shape = joined(part(image.shape(), 0, 2), part(grid.shape(), 1, axes + 1));
  return builder.cast(builder.reshape(sums, shape), call.input(0).dtype());
}

Results affineGrid(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value theta = widen(builder, call.inputOfRank(0, 3));
  const Shape size = call.knownIntegers(1);
  const int axes = static_cast<int>(size.size()) - 2;
  if (axes < 1 || theta.shape() != Shape{size[0], axes, axes + 1}) {
    invalid("matrices of {} do not suit the size {}", toString(theta.type()), toString(size));
  }
  const auto column = [&](int index) {
    return builder.reshape(builder.sliceAxis(theta, 2, index, 1), joined(joined({size[0]}, Shape(axes, 1)), {axes}));
  };
  Value grid = column(axes);
  for (int d = 0; d < axes; ++d) {
    const int64_t extent = size[2 + d];
    const auto addTerm = [&](Expr sum, Expr factor, Expr i) {
      const Expr x = call.flag("align_corners") ? i * 2 / std::max<int64_t>(extent - 1, 1) : (i * 2 + 1) / extent;
      return sum + factor * (x - 1);
    };
    grid = builder.map(addTerm, grid, column(axes - 1 - d), positions(builder, theta.dtype(), extent, 1 + d, axes + 2));
  }
  return builder.cast(grid, call.input(0).dtype());
}

/// Along one axis of the image, the sample points of each region as [regions, rows, columns, samples, samples].
Value regionPoints(const Call& call, Value regions, int axis, const Shape& shape) {
  GraphBuilder& builder = call.builder();
  const bool halfPixel = call.opset() >= 16 && call.choice("coordinate_transformation_mode",
                                                           {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const auto bound = [&](int column) {
    const auto toPixels = [&](Expr x) { return x * call.real("spatial_scale", 1) - (halfPixel ? 0.5 : 0); };
    return alongAxis(builder, builder.map(toPixels, builder.sliceAxis(regions, 1, column, 1)), 0, 5);
  };
  const auto point = [&](Expr start, Expr end, Expr bin, Expr sample) {
    const Expr binSize = (halfPixel ? end - start : max(end - start, 1)) / shape[1 + axis];
    const Expr x = start + bin * binSize + (sample + 0.5) * binSize / shape[3 + axis];
    // A point within a pixel of the image moves onto it, and one further out reads zeros.
    const int64_t extent = call.input(0).shape()[2 + axis];
    return select((x < -1) | (x > extent), -2, clamp(x, 0, extent - 1));
  };
  const Value points = builder.map(point, bound(1 - axis), bound(3 - axis),
                                   positions(builder, regions.dtype(), shape[1 + axis], 1 + axis, 5),
                                   positions(builder, regions.dtype(), shape[3 + axis], 3 + axis, 5));
  return mergeAxes(builder, builder.broadcast(points, shape), 1, 5);
}

Results roiAlign(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value images = realPixels(builder, call.inputOfRank(0, 4));
  const Value regions = builder.cast(call.inputOfRank(1, 2), images.dtype());
  if (call.integer("sampling_ratio", 0) <= 0)
    unsupported("without a sampling_ratio, the data decides the amount of work");
  const int64_t samples = call.count("sampling_ratio");
  const Shape shape = {regions.shape()[0], call.count("output_height", 1), call.count("output_width", 1), samples,
                       samples};
  const Values points = {regionPoints(call, regions, 0, shape), regionPoints(call, regions, 1, shape)};
  const Value imageIndices = call.inputOfRank(2, 1);
  const bool average = call.choice("mode", {"avg", "max"}) == "avg";

  const Values results =
      builder.loop(shape[0], false, {}, [&](GraphBuilder& body, Value trip, const Values&) -> Values {
        const auto own = [&](Value all) { return body.gather(all, body.reshape(trip, {1}), 0); };
        const Value taps = weightedTaps(body, body.gather(images, own(imageIndices), 0),
                                        {own(points[0]), own(points[1])}, Interpolation::Linear, Outside::Zeros);
        const Value bins = body.reshape(taps, {images.shape()[1], shape[1], shape[2], 4 * samples * samples});
        const Value pooled = body.reduce(bins, average ? Combiner::Add : Combiner::Max, {3});
        return {body.map([&](Expr x) { return average ? x / (samples * samples) : x; }, mergeAxes(body, pooled, 2, 4))};
      });
  return builder.cast(results[0], call.input(0).dtype());
}

/// For each spatial axis, where each tap of each output reads, as [N * offset groups, taps * outputs].
Values deformedPoints(GraphBuilder& builder, Value offsets, int64_t batch, const Window& window, const Shape& kernel,
                      const Shape& output) {
  const int axes = static_cast<int>(window.size());
  const Shape shape = joined(joined({batch}, kernel), output);
  const Value byAxis = builder.reshape(offsets, {batch, elementCount(kernel), axes, elementCount(output)});
  Values coordinates;
  for (int d = 0; d < axes; ++d) {
    const auto point = [&](Expr offset, Expr tap, Expr place) {
      return place * window[d].stride + tap * window[d].dilation - window[d].before + offset;
    };
    const Value points = builder.map(point, builder.reshape(builder.sliceAxis(byAxis, 2, d, 1), shape),
                                     positions(builder, offsets.dtype(), kernel[d], 1 + d, 1 + 2 * axes),
                                     positions(builder, offsets.dtype(), output[d], 1 + axes + d, 1 + 2 * axes));
    coordinates.push_back(mergeAxes(builder, points, 1, points.rank()));
  }
  return coordinates;
}

Results deformConv(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = realPixels(builder, call.inputOfMinimumRank(0, 3));
  const Value filter = builder.cast(call.inputOfRank(1, x.rank()), x.dtype());
  const Shape input = partFrom(x.shape(), 2);
  const Shape kernel = partFrom(filter.shape(), 2);
  const Window window = slidingWindow(call, kernel, input);
  const Shape output = outputExtents(window, input);
  const int64_t groups = call.count("group", 1);
  const int64_t offsetGroups = call.count("offset_group", 1);
  const int64_t batch = elementCount({x.shape()[0], offsetGroups});

  const Value images = builder.reshape(x, joined({batch, x.shape()[1] / offsetGroups}, input));
  const Values points = deformedPoints(builder, builder.cast(call.input(2), x.dtype()), batch, window, kernel, output);
  Value columns =
      builder.reduce(weightedTaps(builder, images, points, Interpolation::Linear, Outside::Zeros), Combiner::Add, {3});
  if (call.hasInput(4)) {
    const Value mask = builder.reshape(builder.cast(call.input(4), x.dtype()), replaced(columns.shape(), 1, 1));
    columns = builder.map(std::multiplies(), columns, mask);
  }

  const int64_t depth = elementCount(partFrom(filter.shape(), 1));
  const Value product =
      builder.matmul(builder.reshape(filter, {groups, filter.shape()[0] / groups, depth}),
                     builder.reshape(columns, {x.shape()[0], groups, depth, elementCount(output)}), {x.dtype()});
  Value result = builder.reshape(product, joined({x.shape()[0], filter.shape()[0]}, output));
  if (call.hasInput(3)) {
    result = builder.map(std::plus(), result, alongAxis(builder, builder.cast(call.input(3), x.dtype()), 1, x.rank()));
  }
  return builder.cast(result, call.input(0).dtype());
}

constexpr Operator samplingTable[] = {
    {"AffineGrid", affineGrid, "align_corners"},
    {"DeformConv", deformConv, "dilations group kernel_shape offset_group pads strides"},
    {"GridSample", gridSample, "align_corners mode padding_mode"},
    {"RoiAlign", roiAlign,
     "coordinate_transformation_mode>=16 mode output_height output_width sampling_ratio spatial_scale",
     "`sampling_ratio` must be given."},
};

}  // namespace

OperatorTable samplingOperators() { return samplingTable; }

}  // namespace ingot::onnx
