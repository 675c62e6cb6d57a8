// The custom operators with which speech models compute their features.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "import/decompose/fourier.h"
#include "import/tflite/custom_options.h"
#include "import/tflite/operator_table.h"

namespace ingot::tflite {
namespace {

constexpr int64_t mostSamples = 1 << 20;
constexpr int64_t mostBands = 1 << 10;
/// Keeps the logarithm of a silent band finite.
constexpr double quietestBand = 1e-12;

Value realTable(GraphBuilder& builder, int64_t rows, int64_t columns,
                const std::function<double(double row, double column)>& element) {
  return builder.constant(Tensor::generate({DType::F32, {rows, columns}}, [&](int64_t i) {
    const int64_t row = i / columns;
    return Scalar::ofReal(DType::F64, element(static_cast<double>(row), static_cast<double>(i % columns)));
  }));
}

/// From [samples, channels] to [channels, frames, bins]. A frame is weighed by a periodic Hann window, and padded to a
/// power of two.
Results audioSpectrogram(Operation& op) {
  GraphBuilder& builder = op.builder;
  const NumericOptions options(op.customOptions());
  const int64_t size = options.integer("window_size", 2, mostSamples);
  const int64_t stride = options.integer("stride", 1, INT32_MAX);
  const Shape& shape = op.inputOfRank(0, 2).shape();
  const auto length = static_cast<int64_t>(std::bit_ceil<uint64_t>(size));
  const Shape result = {shape[1], WindowAxis{size, stride}.outputExtent(shape[0]), length / 2 + 1};
  if (elementCount(result) == 0) return builder.constant(Tensor::filled(result, Scalar::ofReal(DType::F32, 0)));

  const Value window = realTable(builder, 1, size, [&](double /*row*/, double i) {
    return 0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / static_cast<double>(size));
  });
  const Value channels = builder.reshape(builder.transpose(op.floatInput(0), {1, 0}), {shape[1], shape[0], 1});
  const Value powers =
      builder.reshape(fourierTransform(builder, channels, {op::Fourier::Kind::Power, length, size, stride},
                                       builder.reshape(window, {size})),
                      result);
  const bool squared = options.find("magnitude_squared").value_or(0) != 0;
  return squared ? powers : builder.map([](const Expr& power) { return sqrt(power); }, powers);
}

/// [bins, bands]: triangles that overlap by half, evenly spaced in mels.
Value melFilters(Operation& op, const NumericOptions& options, int64_t bins, int64_t bands) {
  const std::optional<double> given = options.find("sample_rate");
  if (!given && op.constant(1).elements() != 1) invalid("its sample rate is not one number");
  const double rate = given ? *given : op.constant(1).at(0).to(DType::F64).real();
  const auto lower = static_cast<double>(options.integer("lower_frequency_limit", 0, INT32_MAX));
  const auto upper = static_cast<double>(options.integer("upper_frequency_limit", 0, INT32_MAX));
  if (!(rate > 0) || lower >= upper) invalid("it cannot cover {} to {} Hz at a sample rate of {}", lower, upper, rate);

  const auto mels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
  const double hertzPerBin = rate / 2 / static_cast<double>(bins - 1);
  const double spacing = (mels(upper) - mels(lower)) / static_cast<double>(bands + 1);
  return realTable(op.builder, bins, bands, [&](double bin, double band) {
    if (bin < std::floor(1.5 + lower / hertzPerBin) || bin > upper / hertzPerBin) return 0.0;
    return std::max(0.0, 1 - std::abs((mels(bin * hertzPerBin) - mels(lower)) / spacing - (band + 1)));
  });
}

/// From powers [channels, frames, bins] to the cosine transform of the logarithms of their mel bands.
Results melCepstrum(Operation& op) {
  GraphBuilder& builder = op.builder;
  const NumericOptions options(op.customOptions());
  const int64_t bands = options.integer("filterbank_channel_count", 1, mostBands);
  const int64_t coefficients = options.integer("dct_coefficient_count", 1, bands);
  const int64_t bins = op.inputOfRank(0, 3).shape()[2];
  if (bins < 2 || bins > mostSamples / 2 + 1) invalid("its spectra have {} bins", bins);

  const Value magnitudes = builder.map([](const Expr& power) { return sqrt(power); }, op.floatInput(0));
  const Value sums = builder.matmul(magnitudes, melFilters(op, options, bins, bands), {DType::F32});
  const Value logarithms = builder.map([](const Expr& sum) { return log(max(sum, quietestBand)); }, sums);
  const auto count = static_cast<double>(bands);
  const Value cosines = realTable(builder, bands, coefficients, [&](double band, double order) {
    return std::sqrt(2 / count) * std::cos(std::numbers::pi * order * (band + 0.5) / count);
  });
  return builder.matmul(logarithms, cosines, {DType::F32});
}

}  // namespace

OperatorFamily audioOperators() {
  return {"Audio",
          {{"CUSTOM:AudioSpectrogram", audioSpectrogram},
           {"CUSTOM:Mfcc", melCepstrum, "The sample rate must be constant."}}};
}

}  // namespace ingot::tflite
