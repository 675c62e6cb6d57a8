// The operators of TFLite Micro's signal library that turn a spectrum into features.
#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/tflite/custom_options.h"
#include "import/tflite/fixed_point.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/signal_library.h"

namespace ingot::tflite {
namespace {

/// Of two uint32.
Expr longProduct(const Expr& a, const Expr& b) { return cast(DType::U64, a) * cast(DType::U64, b); }
Expr unsignedOption(const NumericOptions& options, std::string_view name) {
  return Scalar::ofInteger(DType::U32, options.integer(name, 0, INT32_MAX));
}

/// Outside the range of bins, where TFLite Micro writes nothing, it is 0.
Results signalEnergy(Operation& op) {
  GraphBuilder& builder = op.builder;
  const NumericOptions options(op.customOptions());
  const Value x = vectorInput(op, 0, DType::I16);
  const int64_t bins = x.shape()[0] / 2;
  const int64_t end = options.integer("end_index", 0, bins);
  const int64_t start = options.integer("start_index", 0, end);
  const auto energy = [](const Expr& re, const Expr& im) {
    const auto square = [](const Expr& part) { return cast(DType::I32, part) * cast(DType::I32, part); };
    return cast(DType::U32, square(re) + square(im));
  };
  const auto part = [&](int64_t which) { return builder.sliceAxis(x, 0, 2 * start + which, end - start, 2); };
  return padAxis(builder, builder.map(energy, part(0), part(1)), 0, start, bins - end, Scalar());
}

/// [bins, channels]. Band i of the tables is the rising side of channel i, and the falling side of the one before.
Tensor filterBankMatrix(const Operation& op, int64_t bins, int64_t channels) {
  constexpr int64_t mostWeights = 1 << 24;
  if (bins * channels > mostWeights) unsupported("{} channels of {} bins are too many", channels, bins);
  const auto table = [&](int input) {
    vectorInput(op, input, DType::I16);
    return op.integers(input);
  };
  const Dims falling = table(1);
  const Dims rising = table(2);
  const Dims firstBins = table(3);
  const Dims firstWeights = table(4);
  const Dims widths = table(5);
  if (std::min({std::ssize(firstBins), std::ssize(firstWeights), std::ssize(widths)}) <= channels)
    invalid("its tables have too few bands for {} channels", channels);

  Dims matrix(bins * channels);
  for (int64_t band = 0; band <= channels; ++band) {
    for (int64_t i = 0; i < widths[band]; ++i) {
      const int64_t bin = firstBins[band] + i;
      const int64_t weight = firstWeights[band] + i;
      if (bin < 0 || bin >= bins || weight < 0 || weight >= std::min(std::ssize(falling), std::ssize(rising)))
        invalid("band {} reaches beyond the spectrum or the weights", band);
      if (band > 0) matrix[bin * channels + band - 1] += falling[weight];
      if (band < channels) matrix[bin * channels + band] += rising[weight];
    }
  }
  return Tensor::ofIntegers({std::ranges::min(matrix) >= 0 ? DType::U16 : DType::I32, {bins, channels}}, matrix);
}

Results signalFilterBank(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = vectorInput(op, 0, DType::U32);
  const int64_t channels = NumericOptions(op.customOptions()).integer("num_channels", 1, INT16_MAX);
  const Value matrix = builder.constant(filterBankMatrix(op, x.shape()[0], channels));
  return builder.reshape(builder.matmul(insertAxis(builder, x, 0), matrix, {DType::U64}), {channels});
}

/// The nearest integer to the root of a uint64, as uint64. Floats only guess it: for a large number, a step of Newton's
/// brings the guess within 1, and the remainder then decides.
Expr nearestRoot(const Expr& n) {
  const auto half = [&](int shift) { return cast(DType::F32, cast(DType::U32, n >> shift)); };
  const auto remainder = [&](const Expr& root) { return cast(DType::I64, n - root * root); };
  const Expr real = sqrt(half(32) * 0x1p32 + half(0));
  const Expr rough = cast(DType::U64, cast(DType::U32, real));
  const Expr step = cast(DType::I32, cast(DType::F32, cast(DType::I32, remainder(rough) >> 16)) * 0x1p15 / real);
  const Expr guess = rough + cast(DType::U64, select(real < 0x1p20, 0, step));
  const Expr margin = cast(DType::I64, guess);
  const Expr isLow = remainder(guess) > margin;
  const Expr isHigh = (remainder(guess) <= -margin) & (guess > 0);
  return guess + cast(DType::U64, isLow) - cast(DType::U64, isHigh);
}

/// The root has at most half as many bits as the uint32 or uint64 that would hold the number.
Results signalSquareRoot(Operation& op) {
  const Value places = op.builder.cast(op.scalarInput(1), DType::U32);
  const auto root = [](const Expr& n, const Expr& shift) {
    const Expr most = select(n <= UINT32_MAX, Scalar::ofInteger(DType::U64, UINT16_MAX), UINT32_MAX);
    return cast(DType::U32, min(nearestRoot(n), most)) >> shift;
  };
  return op.builder.map(root, vectorInput(op, 0, DType::U64), places);
}

/// Gives what remains of the signal, and the estimate of the noise.
Results signalSpectralSubtraction(Operation& op) {
  GraphBuilder& builder = op.builder;
  const NumericOptions options(op.customOptions());
  const Value x = vectorInput(op, 0, DType::U32);
  const int64_t channels = options.integer("num_channels", x.shape()[0], x.shape()[0]);
  const int64_t extraBits = options.integer("smoothing_bits", 0, 31);
  const int64_t fractionBits = options.integer("spectral_subtraction_bits", 0, 63);
  const bool clamps = options.integer("clamping", 0, 1) != 0;
  const auto alternating = [&](const std::string& name) {
    const Scalar pair[] = {unsignedOption(options, name).literal(),
                           unsignedOption(options, "alternate_" + name).literal()};
    return builder.constant(Tensor::generate({DType::U32, {channels}}, [&](int64_t i) { return pair[i % 2]; }));
  };

  const OperatorState noise(op, "noise", x.type());
  const auto smoothed = [&](const Expr& signal, const Expr& before, const Expr& ofSignal, const Expr& ofBefore) {
    const Expr sum = longProduct(signal << extraBits, ofSignal) + longProduct(before, ofBefore);
    const Expr estimate = cast(DType::U32, sum >> fractionBits);
    return clamps ? min(estimate, signal << extraBits) : estimate;
  };
  noise.update(builder.map(smoothed, x, noise.value(), alternating("smoothing"), alternating("one_minus_smoothing")));
  const auto remaining = [&](const Expr& signal, const Expr& estimate) {
    const Expr least = longProduct(signal, unsignedOption(options, "min_signal_remaining")) >> fractionBits;
    const Expr scaled = signal << extraBits;
    return max((scaled - min(estimate, scaled)) >> extraBits, cast(DType::U32, least));
  };
  return Values{builder.map(remaining, x, noise.value()), noise.value()};
}

/// The table has the values for 0 to 2, and from then on a parabola for each octave, in four entries.
Expr gainFor(const Expr& noise, const Tensor& table) {
  const Expr zeros = countLeadingZeros(noise);
  const Expr fraction = cast(DType::I32, ((noise << zeros) >> 21) & 0x3ff);
  const auto term = [&](int i) {
    return cast(DType::I32, lookup(table, (32 - cast(DType::I32, zeros)) * 4 + (i - 6)));
  };
  const Expr curve = ((((term(2) * fraction) >> 5) + (term(1) << 5)) * fraction + (1 << 14)) >> 15;
  return select(noise <= 2, lookup(table, cast(DType::I32, noise)), cast(DType::I16, curve + term(0)));
}

/// Per-channel automatic gain control. The ratio to the noise has 12 bits of fraction, and the result 6.
Results signalPcan(Operation& op) {
  const Value x = vectorInput(op, 0, DType::U32);
  const Value noise = vectorInput(op, 1, DType::U32);
  if (noise.shape() != x.shape()) invalid("its signal and its noise differ in length");
  const std::optional<Tensor> table = op.builder.evaluate(vectorInput(op, 2, DType::I16));
  if (!table) unsupported("its table of gains must be constant");
  const int64_t shift = NumericOptions(op.customOptions()).integer("snr_shift", 0, 63);
  const auto controlled = [&](const Expr& signal, const Expr& estimate) {
    const Expr ratio = cast(DType::U32, longProduct(signal, cast(DType::U32, gainFor(estimate, *table))) >> shift);
    return select(ratio < (2 << 12), (ratio * ratio) >> 20, (ratio >> 6) - (1 << 6));
  };
  return op.builder.map(controlled, x, noise);
}

/// Of a uint32 above 0, with 16 bits of fraction. The mantissa is corrected by a table of 128 segments.
Expr binaryLogarithm(const Expr& x) {
  const Tensor corrections = Tensor::generate({DType::U16, {129}}, [](int64_t segment) {
    const double fraction = static_cast<double>(segment) / 128;
    return Scalar::ofInteger(DType::U16, std::lround(0x1p16 * (std::log2(1 + fraction) - fraction)));
  });
  const Expr zeros = countLeadingZeros(x);
  const Expr fraction = cast(DType::I32, ((x << zeros) >> 15) & 0xffff);
  const Expr left = cast(DType::I32, lookup(corrections, fraction >> 9));
  const Expr right = cast(DType::I32, lookup(corrections, (fraction >> 9) + 1));
  return ((31 - zeros) << 16) + cast(DType::U32, fraction + left + (((right - left) * (fraction & 511)) >> 16));
}

Results signalLogarithm(Operation& op) {
  const NumericOptions options(op.customOptions());
  const int64_t extraBits = options.integer("input_correction_bits", 0, 31);
  const Expr scale = unsignedOption(options, "output_scale");
  const auto logarithm = [&](const Expr& band) {
    constexpr int half = 1 << 15;
    const Expr logOf2 = Scalar::ofInteger(DType::U32, std::lround(0x1p16 * std::log(2)));
    const Expr x = band << extraBits;
    const Expr natural = cast(DType::U32, (longProduct(binaryLogarithm(x), logOf2) + half) >> 16);
    return cast(DType::I16, select(x > 1, min((natural * scale + half) >> 16, INT16_MAX), 0));
  };
  return op.builder.map(logarithm, vectorInput(op, 0, DType::U32));
}

}  // namespace

OperatorFamily signalBandOperators() {
  return {"Signal library: bands",
          {{"CUSTOM:SignalEnergy", signalEnergy},
           {"CUSTOM:SignalFilterBank", signalFilterBank, "The tables must be constant."},
           {"CUSTOM:SignalFilterBankLog", signalLogarithm},
           {"CUSTOM:SignalFilterBankSpectralSubtraction", signalSpectralSubtraction, "Not inside IF or WHILE."},
           {"CUSTOM:SignalFilterBankSquareRoot", signalSquareRoot},
           {"CUSTOM:SignalPCAN", signalPcan, "The table must be constant."}}};
}

}  // namespace ingot::tflite
