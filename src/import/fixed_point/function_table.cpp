#include "import/fixed_point/function_table.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/interpreter.h"

namespace ingot::fixed_point {
namespace {

constexpr int mostLines = 2048;

double clampedTo(ValueRange limits, double x) { return std::clamp(x, limits.low, limits.high); }

std::vector<double> evenlySpaced(ValueRange domain, int intervals) {
  std::vector<double> points;
  for (int i = 0; i <= intervals; ++i) points.push_back(std::lerp(domain.low, domain.high, 1.0 * i / intervals));
  return points;
}

/// How far from `start` towards `end` the results stay within `tolerance` of each other.
double endOfPlateau(const UnaryFunction& function, double start, double end, double tolerance) {
  constexpr int mostStrides = 96;
  const auto over = [&](double a, double b) {
    const ValueRange results = rangeOf(function.expr, std::array{ValueRange{std::min(a, b), std::max(a, b)}}, false);
    return ValueRange{clampedTo(function.limits, results.low), clampedTo(function.limits, results.high)};
  };
  ValueRange seen = over(start, start);
  double stride = (end - start) / 2;
  for (int i = 0; i < mostStrides && std::abs(stride) > std::abs(start) / 256 && start != end; ++i) {
    const double next = std::abs(stride) < std::abs(end - start) ? start + stride : end;
    const ValueRange wider = seen.joined(over(start, next));
    if (wider.high - wider.low <= tolerance) {
      seen = wider;
      start = next;
    } else {
      stride /= 2;
    }
  }
  return start;
}

struct Lines {
  std::vector<double> middles;
  std::vector<double> rises;
  double error = 0;
  /// The most that the function moves in the length of a line, at its steepest.
  double steepest = 0;
};

Lines fitLines(const UnaryFunction& function, ValueRange domain, int count) {
  const int samples = std::max(8, 1024 / count / 2 * 2);
  std::vector<double> y = function.at(evenlySpaced(domain, count * samples));
  // A corner at the limits would need many lines, so it is moved away from them.
  const double room = (function.limits.high - function.limits.low) / 8;
  for (double& value : y) value = std::clamp(value, function.limits.low - room, function.limits.high + room);
  if (!std::ranges::all_of(y, [](double value) { return std::isfinite(value); })) return {.error = INFINITY};

  Lines lines;
  for (int line = 0; line < count; ++line) {
    const std::span<const double> part = std::span(y).subspan(line * samples, samples + 1);
    const double rise = part.back() - part.front();
    // Halfway between the chord and the function.
    const double middle = (part.front() + rise / 2 + part[samples / 2]) / 2;
    lines.middles.push_back(middle);
    lines.rises.push_back(rise);
    for (int i = 0; i <= samples; ++i) {
      const double fitted = middle + rise * (1.0 * i / samples - 0.5);
      const double miss = clampedTo(function.limits, fitted) - clampedTo(function.limits, part[i]);
      // With a share for what lies between the samples.
      lines.error = std::max(lines.error, std::abs(miss) * 1.125);
      if (i > 0) lines.steepest = std::max(lines.steepest, std::abs(part[i] - part[i - 1]) * samples);
    }
  }
  return lines;
}

Lines fewestLines(const UnaryFunction& function, ValueRange domain, double tolerance) {
  for (double count = 16; count <= mostLines;) {
    Lines lines = fitLines(function, domain, static_cast<int>(count));
    if (lines.error <= tolerance) return lines;
    // The error of a smooth function falls with the square of the number of lines.
    count = std::ceil(count * std::max(std::sqrt(lines.error / tolerance) * 1.03, 1.125));
  }
  return {.error = INFINITY};
}

}  // namespace

std::vector<double> UnaryFunction::at(const std::vector<double>& arguments) const {
  return evaluate(expr, std::array{Tensor::ofReals({argument, {std::ssize(arguments)}}, arguments)}).reals();
}

std::vector<double> UnaryFunction::atEach(ValueRange domain) const {
  std::vector<double> arguments(static_cast<size_t>(domain.high - domain.low) + 1);
  std::iota(arguments.begin(), arguments.end(), domain.low);
  return at(arguments);
}

ValueRange UnaryFunction::varyingPart(ValueRange domain, double tolerance) const {
  domain.low = endOfPlateau(*this, domain.low, domain.high, tolerance);
  domain.high = endOfPlateau(*this, domain.high, domain.low, tolerance);
  return domain;
}

double UnaryFunction::magnitudeOn(ValueRange domain) const {
  double largest = 0;
  for (const double y : at(evenlySpaced(domain, 64))) largest = std::max(largest, std::abs(y));
  return largest;
}

Fixed interpolate(Arithmetic& arithmetic, const UnaryFunction& function, const Number& x, double tolerance,
                  double offset) {
  if (!x.isKnown() || !std::isnormal(tolerance)) return Fixed::unknown();
  const double plateauError = tolerance / 4;
  ValueRange domain = function.varyingPart({x.range().low - x.error, x.range().high + x.error}, plateauError);
  if (domain.isPoint()) domain = x.range();
  const Lines lines = domain.isPoint() ? Lines{.error = INFINITY} : fewestLines(function, domain, tolerance);
  if (lines.error > tolerance) return Fixed::unknown();
  const auto count = static_cast<double>(lines.rises.size());

  double largest = 0;
  double largestRise = 0;
  for (size_t i = 0; i < lines.rises.size(); ++i) {
    largest = std::max(largest, std::abs(lines.middles[i] + offset) + std::abs(lines.rises[i]) / 2);
    largestRise = std::max(largestRise, std::abs(lines.rises[i]));
  }
  const double step = std::ldexp(1, std::ilogb(std::max(largest, tolerance) * (1 + 0x1p-10)) - 30);
  // More bits for the slope are fewer for the start.
  const int riseBits = std::max(bitsFor(largestRise / step * (1 + 0x1p-4)), 16);
  const int slopeBits = (riseBits + 1) / 2;
  const int fractionBits = riseBits + 1 - slopeBits;
  const double length = std::ldexp(1, fractionBits);
  const double grain = std::ldexp(1, slopeBits);
  const Tensor entries = Tensor::generate({DType::I32, {std::ssize(lines.rises)}}, [&](int64_t i) {
    const double slope = std::nearbyint(lines.rises[i] / step / length);
    const double start = (lines.middles[i] + offset) / step - slope * length / 2;
    return Scalar::ofReal(DType::I32, std::nearbyint((start - slope) / grain) * grain + slope);
  });

  const Number place = x.plus(-domain.low).times(count * length / (domain.high - domain.low));
  if (!place.isKnown()) return Fixed::unknown();
  // An argument that reaches far beyond the table has fewer bits for its fraction.
  const int lost = bitsFor(place.reach() / usualReach);
  if (lost >= fractionBits) return Fixed::unknown();
  const double unit = std::ldexp(1, lost);
  const Fixed position = arithmetic.inSteps(place.atLeast(0).atMost(count * length - unit), unit);

  const Expr entry = lookup(entries, position.whole.value >> (fractionBits - lost));
  const Expr slope = (entry << (32 - slopeBits)) >> (32 - slopeBits);
  const Expr fraction = position.whole.value & ((1 << (fractionBits - lost)) - 1);
  const double packingError = (grain / 2 + length / 4) * step;
  const ValueRange middles = Reals(Tensor::ofReals({DType::F64, {std::ssize(lines.middles)}}, lines.middles)).range();
  const double spread = largestRise / 2 + packingError;
  const ValueRange range{std::floor(std::max(middles.low + offset - spread, -largest - packingError) / step),
                         std::ceil(std::min(middles.high + offset + spread, largest + packingError) / step)};
  return {{entry + ((slope * fraction) << lost), range},
          step,
          lines.error + plateauError + packingError + (position.error + unit) / length * lines.steepest};
}

Number tabulated(const UnaryFunction& function, const Whole& x, int precision) {
  const std::vector<double> results = function.atEach(x.range);
  return entryOf(Reals(Tensor::ofReals({DType::F64, {std::ssize(results)}}, results)), x.value + -x.range.low,
                 precision);
}

Number entryOf(const Reals& table, const Expr& index, int precision) {
  if (table.isUniform()) return Number::constant(table);
  if (!std::isnormal(table.magnitude())) return Number::unknown();
  const bool isShort = precision <= 16;
  const double step = table.magnitude() / (isShort ? INT16_MAX : usualReach);
  const Reals entries = (table / step).rounded();
  const Expr entry = lookup(entries.toTensor(isShort ? DType::I16 : DType::I32), index);
  return Fixed{{cast(DType::I32, entry), entries.range()}, step, step / 2};
}

}  // namespace ingot::fixed_point
