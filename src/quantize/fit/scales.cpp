#include "quantize/fit/scales.h"

#include <cmath>
#include <limits>

namespace ingot::quantizer {
namespace {

/// How far from `origin` a range should reach, for the least sum of the squared errors of rounding and of clipping.
///
/// The highest peaks are taken to fall off exponentially. Then the error of clipping at t, for each run, is about
/// share * fall^2 * exp((base - t) / fall), and that of rounding values * (t / levels)^2 / 12. So a channel with few
/// values, as after a dense layer, gets room beyond any that was seen, and one with very many is cut below its largest.
double reachOf(std::vector<double> peaks, double origin, double values, double levels) {
  std::ranges::sort(peaks, std::greater());
  const double top = peaks[0] - origin;
  if (values == 0 || top <= 0) return std::max(top, 0.0);
  const auto runs = static_cast<double>(peaks.size());
  const size_t tail = peaks.size() / 4;
  if (tail < 2) return top * (1 + 0.5 / runs);

  const double base = std::max(peaks[tail] - origin, 0.0);
  double fall = 0;
  for (size_t i = 0; i < tail; ++i) fall += std::max(peaks[i] - origin - base, 0.0) / tail;
  if (fall == 0) return top;

  const double odds = 6 * (tail / runs) * fall * levels * levels / values;
  double reach = top;
  for (int round = 0; round < 4; ++round) reach = std::max(base + fall * std::log(odds / reach), top / 2);
  return std::clamp(reach, base, top + std::max(peaks[1] - origin, top / 4));
}

/// Without `floats`, it includes 0.
ValueRange rangeFor(const ChannelSet& set, bool floats, DType dtype) {
  std::vector<double> highs(set.highs.begin(), set.highs.end());
  std::vector<double> lows;
  for (const float low : set.lows) lows.push_back(-low);
  const ValueRange seen{-std::ranges::max(lows), std::ranges::max(highs)};
  const double origin = floats ? (seen.low + seen.high) / 2 : 0;
  const double levels = floats || (seen.low < -seen.high / 4 && seen.high > -seen.low / 4) ? 128 : 255;
  // A few of 16 bits buy safety cheaply.
  const double room = dtype == DType::I8 ? 1 : 4;
  const double values = dtype == DType::I8 ? set.valuesPerRun : std::min(set.valuesPerRun, 16.0);
  ValueRange range{origin - room * reachOf(lows, -origin, values, levels),
                   origin + room * reachOf(highs, origin, values, levels)};
  range.low = std::max(range.low, std::min(set.bounds.low, origin));
  range.high = std::min(range.high, std::max(set.bounds.high, origin));
  if (seen.low >= 0) range.low = std::max(range.low, 0.0);
  return range;
}

double scaleFor(ValueRange range, const Encoding& encoding) {
  const auto side = [](double reach, int64_t levels) {
    return reach <= 0 ? 0 : reach / std::max<double>(levels, 0.01);
  };
  return std::max(side(range.high, encoding.highest() - encoding.zero),
                  side(-range.low, encoding.zero - encoding.lowest()));
}

/// The zero point with the least noise, where a channel's counts for more the smaller its range is.
int64_t bestZero(std::span<const ValueRange> ranges) {
  double typical = std::numeric_limits<float>::min();
  for (const ValueRange range : ranges) typical += (range.high - range.low) / ranges.size();
  Encoding encoding{DType::I8};
  std::pair<double, int64_t> best{INFINITY, 0};
  for (encoding.zero = INT8_MIN; encoding.zero <= INT8_MAX; ++encoding.zero) {
    double noise = 0;
    for (const ValueRange range : ranges)
      noise += std::pow(scaleFor(range, encoding) / (range.high - range.low + typical), 2);
    best = std::min(best, {noise, encoding.zero});
  }
  return best.second;
}

std::optional<Encoding> onLattice(std::span<const ChannelSet> sets, double step, DType dtype) {
  ValueRange seen;
  for (const ChannelSet& set : sets) seen = seen.joined({std::ranges::min(set.lows), std::ranges::max(set.highs)});
  if (seen.isPoint()) return std::nullopt;
  if (dtype != DType::I8) return Encoding{dtype, 0, {{step / 64}}};
  if (seen.low == 0) return Encoding{dtype, INT8_MIN, {{step}}};
  if (seen.low / step < INT8_MIN - 0.5 || seen.high / step > INT8_MAX + 0.5) return std::nullopt;
  return Encoding{dtype, 0, {{step}}};
}

/// Inputs unlike the samples may wake a channel that those hardly woke, so each is given room as far as its noise stays
/// in proportion to that of the others. The fewer of its values were seen, the more room it gets.
void raiseSmallScales(std::vector<double>& scales, std::span<const ChannelSet> sets, const ScaleRules& rules) {
  const double largest = std::ranges::max(scales);
  double noise = 0;
  for (size_t i = 0; i < sets.size(); ++i) noise += sets[i].weight * scales[i] * scales[i] / sets.size();
  for (size_t i = 0; i < sets.size(); ++i) {
    const double seen = sets[i].valuesPerRun * static_cast<double>(sets[i].lows.size());
    const double share = std::clamp(5.5 / std::pow(seen, 0.25), 0.3, 2.0) / (rules.dtype == DType::I8 ? 1 : 4);
    const double room = rules.weightsAreAll && sets[i].weight > 0
                            ? std::max(share * std::sqrt(noise / sets[i].weight), largest / 4096)
                            : share * largest / 16;
    scales[i] = std::max(scales[i], std::min(room, largest));
  }
}

/// One scale is quicker and smaller, and 16 bits have levels to spare, unless many channels are far smaller than
/// others.
bool oneScaleSuffices(const std::vector<double>& scales, const ScaleRules& rules) {
  if (rules.dtype != DType::I16 || rules.feedsWeights) return rules.dtype == DType::I32;
  const double largest = std::ranges::max(scales);
  return std::ranges::count_if(scales, [&](double scale) { return scale < largest / 8; }) * 4 < std::ssize(scales);
}

Encoding fitRanges(std::span<const ChannelSet> sets, const ScaleRules& rules, bool floats) {
  std::vector<ValueRange> ranges;
  for (const ChannelSet& set : sets) ranges.push_back(rangeFor(set, floats, rules.dtype));
  Encoding encoding{rules.dtype};
  if (rules.dtype == DType::I8) encoding.zero = floats ? INT8_MIN : bestZero(ranges);
  std::vector<double>& scales = encoding.scales.values;
  scales.clear();
  for (const ValueRange range : ranges)
    scales.push_back(scaleFor(floats ? ValueRange{0, range.high - range.low} : range, encoding));
  // Of a tensor that was always 0, nothing is known.
  if (constexpr double tiny = 1e-30; std::ranges::max(scales) < tiny)
    return {rules.dtype, 0, {{1.0 / static_cast<double>(encoding.highest())}}};

  raiseSmallScales(scales, sets, rules);
  if (oneScaleSuffices(scales, rules)) scales = {std::ranges::max(scales)};
  for (double& scale : scales) scale = static_cast<float>(scale);
  if (!floats) return encoding;
  encoding.offsets = PerChannel::generate(std::ssize(sets), [&](int64_t i) {
    const double centred = (ranges[i].low + ranges[i].high - UINT8_MAX * scales[i]) / 2;
    return static_cast<float>(ranges[i].low >= 0 ? std::max(centred, 0.0) : centred);
  });
  return encoding;
}

}  // namespace

Encoding fitScales(std::span<const ChannelSet> sets, const ScaleRules& rules) {
  if (const auto exact = rules.lattices.empty() ? std::nullopt : onLattice(sets, rules.lattices[0], rules.dtype))
    return *exact;
  Encoding plain = fitRanges(sets, rules, false);
  if (!rules.allowsOffsets || rules.dtype != DType::I8) return plain;
  // Offsets may cost a constant and an addition, so they must shrink the steps.
  const Encoding floating = fitRanges(sets, rules, true);
  double gain = 0;
  for (size_t i = 0; i < sets.size(); ++i) gain += std::log(plain.scales[i] / floating.scales[i]) / sets.size();
  return gain > std::log(1.1) ? floating : plain;
}

}  // namespace ingot::quantizer
