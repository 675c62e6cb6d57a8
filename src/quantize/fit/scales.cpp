#include "quantize/fit/scales.h"

#include <array>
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

/// Without offsets, it includes 0.
ValueRange rangeFor(const ChannelSet& set, bool withOffsets, DType dtype) {
  const std::vector<double> highs(set.highs.begin(), set.highs.end());
  std::vector<double> lows;
  for (const float low : set.lows) lows.push_back(-low);
  const ValueRange seen{-std::ranges::max(lows), std::ranges::max(highs)};
  const double origin = withOffsets ? (seen.low + seen.high) / 2 : 0;
  const double levels = withOffsets || (seen.low < -seen.high / 4 && seen.high > -seen.low / 4) ? 128 : 255;
  // Two of 16 bits buy safety cheaply.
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

/// What each channel's squared error counts for. As far as the weights do not tell, the more the smaller its range is.
std::vector<double> importancesOf(std::span<const ValueRange> ranges, std::span<const ChannelSet> sets,
                                  const ScaleRules& rules) {
  double typical = std::numeric_limits<float>::min();
  double weighted = std::numeric_limits<float>::min();
  for (size_t i = 0; i < sets.size(); ++i) {
    typical += (ranges[i].high - ranges[i].low) / ranges.size();
    weighted += sets[i].weight * std::pow(2 * (ranges[i].high - ranges[i].low), 2) / ranges.size();
  }
  std::vector<double> importances;
  for (size_t i = 0; i < sets.size(); ++i)
    importances.push_back(sets[i].weight / weighted +
                          (rules.weightsAreAll ? 0 : std::pow(ranges[i].high - ranges[i].low + typical, -2)));
  return importances;
}

int64_t bestZero(std::span<const ValueRange> ranges, const std::vector<double>& importances) {
  Encoding encoding{DType::I8};
  std::pair<double, int64_t> best{INFINITY, 0};
  for (encoding.zero = INT8_MIN; encoding.zero <= INT8_MAX; ++encoding.zero) {
    double noise = 0;
    for (size_t i = 0; i < ranges.size(); ++i) noise += importances[i] * std::pow(scaleFor(ranges[i], encoding), 2);
    best = std::min(best, {noise, encoding.zero});
  }
  return best.second;
}

ValueRange seenIn(std::span<const ChannelSet> sets) {
  ValueRange seen;
  for (const ChannelSet& set : sets) seen = seen.joined({std::ranges::min(set.lows), std::ranges::max(set.highs)});
  return seen;
}

std::optional<Encoding> onLattice(ValueRange seen, double step, DType dtype) {
  if (seen.isPoint()) return std::nullopt;
  if (dtype != DType::I8) return Encoding{dtype, 0, {{step / 64}}};
  if (seen.low == 0) return Encoding{dtype, INT8_MIN, {{step}}};
  if (seen.low / step < INT8_MIN - 0.5 || seen.high / step > INT8_MAX + 0.5) return std::nullopt;
  return Encoding{dtype, 0, {{step}}};
}

/// The ranges of some sets, and the encodings that hold them.
class RangeFit {
 public:
  /// With offsets, each channel's range may lie anywhere.
  RangeFit(std::span<const ChannelSet> sets, const ScaleRules& rules, bool withOffsets)
      : sets_(sets), rules_(rules), withOffsets_(withOffsets) {
    for (const ChannelSet& set : sets)
      ranges_.push_back(rules.takesBounds ? set.bounds : rangeFor(set, withOffsets, rules.dtype));
    tight_.dtype = rules.dtype;
    if (rules.dtype == DType::I8)
      tight_.zero = withOffsets ? INT8_MIN : bestZero(ranges_, importancesOf(ranges_, sets, rules));
    tight_.scales.values.clear();
    for (const ValueRange range : ranges_)
      tight_.scales.values.push_back(scaleFor(withOffsets ? ValueRange{0, range.high - range.low} : range, tight_));
  }

  const std::vector<ValueRange>& ranges() const { return ranges_; }

  /// More `caution` gives the small channels more room.
  Encoding encoding(double caution) const {
    Encoding encoding = tight_;
    std::vector<double>& scales = encoding.scales.values;
    // Of a tensor that was always 0, nothing is known.
    if (constexpr double tiny = 1e-30; std::ranges::max(scales) < tiny)
      return {rules_.dtype, 0, {{1.0 / static_cast<double>(encoding.highest())}}};
    raiseSmallScales(scales, caution);
    if (oneScaleSuffices(scales)) scales = {std::ranges::max(scales)};
    for (double& scale : scales) scale = static_cast<float>(scale);
    if (!withOffsets_) return encoding;
    encoding.offsets = PerChannel::generate(std::ssize(sets_), [&](int64_t i) {
      const auto [low, high] = ranges_[i];
      const double spare = UINT8_MAX * scales[i] - (high - low);
      return static_cast<float>(low >= 0 ? std::max(low - spare / 2, 0.0) : low - spare * floorShare_);
    });
    return encoding;
  }

 private:
  bool isSmallFeature(double scale, double largest) const {
    return rules_.areFeatures && scale > 0 && scale < largest / 64;
  }

  /// Inputs unlike the samples may wake a channel that those hardly woke, so each is given room as far as its noise
  /// stays in proportion to that of the others. The fewer of its values were seen, the more room it gets.
  void raiseSmallScales(std::vector<double>& scales, double caution) const {
    const double largest = std::ranges::max(scales);
    double noise = 0;
    for (size_t i = 0; i < sets_.size(); ++i) noise += sets_[i].weight * scales[i] * scales[i] / sets_.size();
    for (size_t i = 0; i < sets_.size(); ++i) {
      const double seen = sets_[i].valuesPerRun * static_cast<double>(sets_[i].lows.size());
      const double share = caution * std::clamp(5.5 / std::pow(seen, 0.25), 0.3, 2.0);
      double least = largest / 4096;
      double byShare = share * largest / 16;
      if (isSmallFeature(scales[i], largest)) {
        least = 0;
        byShare = std::min(byShare, scales[i] * (rules_.dtype == DType::I8 ? 2 : 16));
      }
      const double byWeight =
          sets_[i].weight > 0 ? std::max(share * std::sqrt(noise / sets_[i].weight), least) : largest;
      const double room = rules_.weightsAreAll ? byWeight : std::min(byWeight, byShare);
      scales[i] = std::max(scales[i], std::min(room, largest));
    }
  }

  /// One scale is quicker and smaller, and 16 bits have levels to spare, unless many channels are far smaller than
  /// others.
  bool oneScaleSuffices(const std::vector<double>& scales) const {
    if (rules_.dtype != DType::I16 || rules_.feedsWeights) return rules_.dtype == DType::I32;
    const double largest = std::ranges::max(scales);
    if (std::ranges::any_of(scales, [&](double scale) { return isSmallFeature(scale, largest); })) return false;
    return std::ranges::count_if(scales, [&](double scale) { return scale < largest / 8; }) * 4 < std::ssize(scales);
  }

  std::span<const ChannelSet> sets_;
  const ScaleRules& rules_;
  bool withOffsets_;
  std::vector<ValueRange> ranges_;
  Encoding tight_;
  /// Of the room that a channel is given, what goes below its range: as much as the whole tensor has below 0.
  double floorShare_ = -seenIn(sets_).low / std::max(seenIn(sets_).high - seenIn(sets_).low, 1e-30);
};

constexpr std::array cautions{1.0, 2.0, 4.0, 16.0};
constexpr size_t folds = 4;

/// An error counts in proportion to its own run's values, so that loud samples do not drown the quiet ones.
std::vector<double> weightsOfRuns(std::span<const ChannelSet> sets, const std::vector<double>& importances) {
  std::vector<double> energies(sets[0].lows.size());
  for (size_t i = 0; i < sets.size(); ++i) {
    for (size_t run = 0; run < energies.size(); ++run)
      energies[run] += importances[i] * std::pow(std::max(-sets[i].lows[run], sets[i].highs[run]), 2);
  }
  const double least = std::max(std::ranges::max(energies) * 1e-4, std::numeric_limits<double>::min());
  for (double& energy : energies) energy = 1 / std::max(energy, least);
  return energies;
}

/// For each caution, the squared error on runs that the fit has not seen.
std::array<double, cautions.size()> crossValidate(std::span<const ChannelSet> sets, const ScaleRules& rules,
                                                  bool withOffsets, const std::vector<double>& importances) {
  std::array<double, cautions.size()> errors{};
  const std::vector<double> weights = weightsOfRuns(sets, importances);
  for (size_t fold = 0; fold < folds; ++fold) {
    std::vector<ChannelSet> others(sets.begin(), sets.end());
    for (ChannelSet& set : others) {
      for (std::vector<float>* peaks : {&set.lows, &set.highs}) {
        for (size_t run = peaks->size(); run-- > 0;) {
          if (run % folds == fold) peaks->erase(peaks->begin() + run);
        }
      }
    }
    const RangeFit fit(others, rules, withOffsets);
    for (size_t choice = 0; choice < cautions.size(); ++choice) {
      const Encoding encoding = fit.encoding(cautions[choice]);
      for (size_t i = 0; i < sets.size(); ++i) {
        for (size_t run = fold; run < sets[i].lows.size(); run += folds) {
          const double below = std::max(INT8_MIN - encoding.stepsOf(sets[i].lows[run], i), 0.0);
          const double above = std::max(encoding.stepsOf(sets[i].highs[run], i) - INT8_MAX, 0.0);
          errors[choice] += weights[run] * importances[i] * std::pow(encoding.scales[i], 2) *
                            (below * below + above * above + sets[i].valuesPerRun / 12);
        }
      }
    }
  }
  return errors;
}

}  // namespace

Encoding fitScales(std::span<const ChannelSet> sets, const ScaleRules& rules) {
  if (const auto exact =
          rules.lattices.empty() ? std::nullopt : onLattice(seenIn(sets), rules.lattices[0], rules.dtype))
    return *exact;
  const RangeFit plain(sets, rules, false);
  if (rules.dtype != DType::I8) return plain.encoding(0.25);
  if (sets[0].lows.size() < folds) return plain.encoding(cautions.back());

  const std::vector<double> importances = importancesOf(plain.ranges(), sets, rules);
  const auto errors = crossValidate(sets, rules, false, importances);
  const auto best = std::ranges::min_element(errors);
  if (rules.allowsOffsets) {
    // Offsets may cost a constant and an addition, so they must gain something.
    const auto errorsWithOffsets = crossValidate(sets, rules, true, importances);
    const auto better = std::ranges::min_element(errorsWithOffsets);
    if (*better < *best * 0.8)
      return RangeFit(sets, rules, true).encoding(cautions[better - errorsWithOffsets.begin()]);
  }
  return plain.encoding(cautions[best - errors.begin()]);
}

}  // namespace ingot::quantizer
