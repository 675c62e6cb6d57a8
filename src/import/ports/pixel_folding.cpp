#include "import/ports/pixel_folding.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "import/axes.h"

namespace ingot {
namespace {

/// The places along one axis of a convolution's result, sorted by which taps fall within the input.
struct Borders {
  std::vector<std::vector<bool>> kinds;
  Dims kindAt;
};

Borders bordersOf(const WindowAxis& window, int64_t extent) {
  Borders borders;
  for (int64_t place = 0; place < window.outputExtent(extent); ++place) {
    std::vector<bool> inside;
    for (int64_t tap = 0; tap < window.size; ++tap) {
      const int64_t position = place * window.stride + tap * window.dilation - window.before;
      inside.push_back(position >= 0 && position < extent);
    }
    borders.kindAt.push_back(std::ranges::find(borders.kinds, inside) - borders.kinds.begin());
    if (borders.kindAt.back() == std::ssize(borders.kinds)) borders.kinds.push_back(inside);
  }
  return borders;
}

/// A matrix product counts as a 1x1 convolution.
class FirstLayer {
 public:
  FirstLayer(GraphBuilder& builder, const Node& node, const Tensor& filter)
      : builder_(builder), op_(node.op), weights_(filter.reals()), shape_(filter.shape()), outputs_(shape_.back()) {
    if (const auto* conv = node.as<op::Conv>()) {
      window_ = conv->window;
      groups_ = conv->groups;
    }
    for (double& weight : weights_) weight -= static_cast<double>(product().filterZero);
  }

  Product& product() {
    auto* conv = std::get_if<op::Conv>(&op_);
    return conv ? conv->product : std::get<op::MatMul>(op_).product;
  }

  Value sums(Value x, Value filter) { return builder_.add(op_, {x, filter}).result(); }

  /// Gives the new filter.
  Value divideWeights(const std::vector<double>& divisors) {
    for (int64_t i = 0; i < std::ssize(weights_); ++i) weights_[i] /= divisors[channelOf(i)];
    product().filterZero = 0;
    return builder_.constant(Tensor::ofReals({product().accumulator, shape_}, weights_));
  }

  /// The sums for an image of one colour, away from the padding.
  Value sumsOfColour(const std::vector<double>& colour) {
    return tableOf(sumsOver(colour, std::vector(window_[0].size, true), std::vector(window_[1].size, true)));
  }

  /// The same everywhere: padding adds no terms, so each kind of border has sums of its own.
  Value sumsOfColour(const std::vector<double>& colour, const Shape& image) {
    if (!std::holds_alternative<op::Conv>(op_)) return sumsOfColour(colour);
    const Borders rows = bordersOf(window_[0], image[1]);
    const Borders columns = bordersOf(window_[1], image[2]);
    std::vector<double> all;
    for (const std::vector<bool>& row : rows.kinds) {
      for (const std::vector<bool>& column : columns.kinds)
        std::ranges::copy(sumsOver(colour, row, column), std::back_inserter(all));
    }
    const Value table = tableOf(all);
    if (std::ssize(all) == outputs_) return table;
    const auto along = [&](const Dims& numbers, int64_t step, int axis) {
      const auto offset = [&](int64_t i) { return Scalar::ofInteger(DType::I32, numbers[i] * step); };
      return alongAxis(builder_, builder_.constant(Tensor::generate({DType::I32, {std::ssize(numbers)}}, offset)), axis,
                       4);
    };
    return builder_.map(
        [&](Expr row, Expr column, Expr output) { return lookup(*table.constant(), row + column + output); },
        along(rows.kindAt, std::ssize(columns.kinds) * outputs_, 1), along(columns.kindAt, outputs_, 2),
        along(identityPermutation(static_cast<int>(outputs_)), 1, 3));
  }

 private:
  int64_t depth() const { return shape_[shape_.size() - 2]; }
  int64_t channelOf(int64_t weight) const {
    return weight % outputs_ / (outputs_ / groups_) * depth() + weight / outputs_ % depth();
  }

  std::vector<double> sumsOver(const std::vector<double>& colour, const std::vector<bool>& rows,
                               const std::vector<bool>& columns) const {
    std::vector<double> sums(outputs_);
    for (int64_t i = 0; i < std::ssize(weights_); ++i) {
      const int64_t tap = i / outputs_ / depth();
      if (rows[tap / window_[1].size] && columns[tap % window_[1].size])
        sums[i % outputs_] += weights_[i] * colour[channelOf(i) % std::ssize(colour)];
    }
    return sums;
  }

  Value tableOf(std::vector<double> sums) {
    const DType dtype = product().accumulator;
    for (double& sum : sums) sum = isFloat(dtype) ? sum : std::nearbyint(sum);
    return constantReals(builder_, dtype, sums);
  }

  GraphBuilder& builder_;
  Op op_;
  std::vector<double> weights_;
  Shape shape_;
  int64_t outputs_;
  std::array<WindowAxis, 2> window_;
  int64_t groups_ = 1;
};

double averageOf(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// (x - mean) / deviation is (x - zero) / deviation, whose padding is right, and a colour that the padding lacks.
Value foldIntoFloats(GraphBuilder& builder, FirstLayer& layer, Value filter, const Pixels& pixels, bool readsFloats) {
  const auto& [mean, deviation] = pixels.options;
  const double zero = std::clamp(std::nearbyint(averageOf(mean)), 0.0, 255.0);
  const DType dtype = layer.product().accumulator;
  const bool sharesDeviation = std::ranges::count(deviation, deviation[0]) == std::ssize(deviation);
  if (!sharesDeviation) filter = layer.divideWeights(deviation);
  layer.product().inputZero = readsFloats ? 0 : static_cast<int64_t>(zero);
  Value sums = layer.sums(
      readsFloats ? builder.map([&](Expr x) { return cast(dtype, x) - zero; }, pixels.stored) : pixels.stored, filter);

  const double factor = sharesDeviation ? 1 / deviation[0] : 1;
  sums = builder.map([&](Expr x) { return x * factor; }, sums);
  std::vector<double> colour;
  for (const double channelMean : mean) colour.push_back((zero - channelMean) * factor);
  if (std::ranges::count(colour, 0) == std::ssize(colour)) return sums;
  return builder.map(std::plus(), sums, layer.sumsOfColour(colour, pixels.stored.shape()));
}

/// Integer weights cannot be scaled, so a step of the model's input must be one of a pixel, as is usual where all
/// channels are normalised alike. The padding is then up to half a step out, as any stored input may be.
Value foldIntoIntegers(GraphBuilder& builder, FirstLayer& layer, Value filter, const Pixels& pixels) {
  constexpr double middle = 127.5;
  const auto& [mean, deviation] = pixels.options;
  const double zero = std::nearbyint(averageOf(mean));
  const double shift = static_cast<double>(pixels.quantization->zeroPoint) - zero;
  const bool clips = std::abs(shift - Scalar::lowest(pixels.expected).real()) > 1;
  if (sizeOf(pixels.expected) != 1 || clips || zero < 0 || zero > 255 ||
      layer.product().inputZero != pixels.quantization->zeroPoint)
    return {};
  std::vector<double> colour;
  for (size_t i = 0; i < mean.size(); ++i) {
    const double gain = 1 / (deviation[i] * pixels.quantization->scale);
    colour.push_back((middle - mean[i]) * gain - (middle - zero));
    if (std::abs(gain - 1) * middle > 0.25 || std::abs(colour.back()) > 0.51) return {};
  }
  layer.product().inputZero = static_cast<int64_t>(zero);
  return builder.map(std::plus(), layer.sums(pixels.stored, filter), layer.sumsOfColour(colour));
}

}  // namespace

Value productOfPixels(GraphBuilder& builder, const Node& product, Value filter, const Pixels& pixels,
                      bool readsFloats) {
  const Shape& shape = filter.shape();
  const bool isOneFilter = product.as<op::Conv>() || elementCount(shape) == shape.end()[-2] * shape.back();
  const bool sumsChannels = pixels.options.mean.size() == 1 || pixels.channelAxis == pixels.stored.rank() - 1;
  const bool isPlain = product.operands.size() == 2 && epilogueOf(product.op)->op() == ScalarOp::Argument;
  const std::optional<Tensor> weights =
      isOneFilter && sumsChannels && isPlain ? builder.evaluate(filter) : std::nullopt;
  const auto isFinite = [](double x) { return std::isfinite(x); };
  if (!weights || weights->elements() == 0 || product.results[0].elements() == 0 ||
      !std::ranges::all_of(weights->reals(), isFinite))
    return {};
  FirstLayer layer(builder, product, *weights);
  if (isFloat(layer.product().accumulator) == pixels.quantization.has_value()) return {};
  return pixels.quantization ? foldIntoIntegers(builder, layer, filter, pixels)
                             : foldIntoFloats(builder, layer, filter, pixels, readsFloats);
}

}  // namespace ingot
