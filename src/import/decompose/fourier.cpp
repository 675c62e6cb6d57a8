#include "import/decompose/fourier.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "graph/butterflies.h"
#include "import/axes.h"
#include "support/error.h"

namespace ingot {
namespace {

using FourierKind = op::Fourier::Kind;

constexpr int64_t longestTransform = 1 << 23;

bool hasSmallFactors(int64_t points) { return fft::radicesOf(points, DType::F32).has_value(); }

Value complexPart(GraphBuilder& builder, Value z, int64_t part) { return builder.sliceAxis(z, z.rank() - 1, part, 1); }

/// From x[signals, samples, parts] to [signals * frames, size, parts].
Value cutFrames(GraphBuilder& builder, Value x, const op::Fourier& transform, Value window) {
  const int64_t count = transform.frames().outputExtent(x.shape()[1]);
  const Value samples =
      builder.map([&](const Expr& frame, const Expr& i) { return frame * transform.step + i; },
                  positions(builder, DType::I32, count, 0, 2), positions(builder, DType::I32, transform.size, 1, 2));
  const Value frames = mergeAxes(builder, builder.gather(x, samples, 1), 0, 2);
  return window ? builder.map(std::multiplies(), frames, insertAxis(builder, window, 1)) : frames;
}

/// Real or complex x[lines, n, parts] times complex factors[..., n, 2].
Value timesComplex(GraphBuilder& builder, Value x, Value factors) {
  if (x.shape()[2] == 1) return builder.map(std::multiplies(), x, factors);
  const Value minusIm = builder.map(std::negate(), complexPart(builder, factors, 1));
  const Value timesI = builder.concat({minusIm, complexPart(builder, factors, 0)}, factors.rank() - 1);
  return builder.map([](Expr re, Expr im, Expr a, Expr b) { return re * a + im * b; }, complexPart(builder, x, 0),
                     complexPart(builder, x, 1), factors, timesI);
}

/// Bluestein's method: as nk = (n^2 + k^2 - (k - n)^2) / 2, a transform of any length is a convolution with a chirp,
/// which longer transforms with small factors can compute.
Value transformByChirp(GraphBuilder& builder, Value x, int64_t length, bool inverse) {
  int64_t longer = 2 * length;
  while (longer % 16 != 0 || !hasSmallFactors(longer)) ++longer;
  const auto chirp = [&](int64_t n, int64_t part, int sign) {
    const double angle =
        sign * std::numbers::pi * static_cast<double>(n * n % (2 * length)) / static_cast<double>(length);
    return part == 0 ? std::cos(angle) : std::sin(angle);
  };
  const int sign = inverse ? 1 : -1;
  const Value factors = builder.constant(Tensor::generate(
      {x.dtype(), {length, 2}}, [&](int64_t i) { return Scalar::ofReal(DType::F64, chirp(i / 2, i % 2, sign)); }));
  const Value filter = builder.constant(Tensor::generate({x.dtype(), {1, longer, 2}}, [&](int64_t i) {
    const int64_t n = std::min(i / 2, longer - i / 2);
    return Scalar::ofReal(DType::F64, n < length ? chirp(n, i % 2, -sign) / static_cast<double>(longer) : 0);
  }));

  const Value ahead = timesComplex(builder, x, builder.sliceAxis(factors, 0, 0, x.shape()[1]));
  const Value product = timesComplex(builder, transformLines(builder, ahead, FourierKind::Forward, longer),
                                     transformLines(builder, filter, FourierKind::Forward, longer));
  const Value convolved = transformLines(builder, product, FourierKind::Inverse, longer);
  return timesComplex(builder, builder.sliceAxis(convolved, 1, 0, length), factors);
}

/// Each bin that has a mirror image counts twice.
Value invertThroughComplex(GraphBuilder& builder, Value x, op::Fourier transform) {
  const auto weigh = [&](const Expr& value, const Expr& bin) {
    return select(equal(bin, 0) | equal(bin * 2, transform.length), value, value * 2);
  };
  const Value weighted = builder.map(weigh, x, positions(builder, DType::I32, transform.size, 1, 3));
  transform.kind = FourierKind::Inverse;
  return complexPart(builder, fourierTransform(builder, weighted, transform), 0);
}

Value halveThroughComplex(GraphBuilder& builder, Value x, op::Fourier transform, Value window) {
  const FourierKind wanted = std::exchange(transform.kind, FourierKind::Forward);
  const Value half = builder.sliceAxis(fourierTransform(builder, x, transform, window), 2, 0, transform.length / 2 + 1);
  if (wanted == FourierKind::Half) return half;
  return builder.map([](const Expr& re, const Expr& im) { return re * re + im * im; }, complexPart(builder, half, 0),
                     complexPart(builder, half, 1));
}

}  // namespace

Value fourierTransform(GraphBuilder& builder, Value x, const op::Fourier& transform, Value window) {
  const bool isDirect = hasSmallFactors(transform.length);
  if (transform.length > (isDirect ? 4 : 1) * longestTransform)
    unsupported("a transform of length {} is too long", transform.length);
  if (isDirect && (!transform.isReal() || (transform.length % 2 == 0 && (transform.isInverse() || x.shape()[2] == 1))))
    return builder.add(transform, window ? GraphBuilder::Values{x, window} : GraphBuilder::Values{x}).result();
  if (transform.kind == FourierKind::InverseHalf) return invertThroughComplex(builder, x, transform);
  if (transform.isReal()) return halveThroughComplex(builder, x, transform, window);

  const Value lines = cutFrames(builder, x, transform, window);
  return builder.reshape(transformByChirp(builder, lines, transform.length, transform.isInverse()),
                         {x.shape()[0], transform.frames().outputExtent(x.shape()[1]), transform.length, 2});
}

Value transformLines(GraphBuilder& builder, Value x, op::Fourier::Kind kind, int64_t length) {
  const bool needsBins = kind == FourierKind::InverseHalf;
  const int64_t size = needsBins ? length / 2 + 1 : std::clamp<int64_t>(x.shape()[1], 1, length);
  const Dims more{0, size - x.shape()[1], needsBins ? 2 - x.shape()[2] : 0};
  const Value lines = builder.pad(x, {0, 0, 0}, more, Scalar());
  return mergeAxes(builder, fourierTransform(builder, lines, {kind, length, size}), 0, 2);
}

}  // namespace ingot
