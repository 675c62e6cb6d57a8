// The arithmetic of a fast Fourier transform, on the interpreter's numbers or on those of generated code.
//
// A transform of `points` complex numbers runs in stages. Before a stage of radix p, there are whole transforms of some
// length `done`, one after another. With n = points / p, butterfly i = j * done + k takes the elements i + q * n for
// q < p, turns each by `twiddleAngle`, and gives the elements (j * p + q) * done + k. That is Stockham's order, which
// needs no final permutation. A real signal is transformed as half as many complex numbers, and then `untangled`.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "graph/scalar.h"

namespace ingot::fft {

/// In the order of the stages. Nothing if a prime factor is above 13 for floats, or above 5 for integers, whose
/// results depend on this order. `withEights` suits a processor with many registers.
std::optional<Dims> radicesOf(int64_t points, DType dtype, bool withEights = false);

/// Of input q of butterfly k.
double twiddleAngle(int64_t points, int64_t done, int64_t radix, int64_t q, int64_t k, bool inverse);
/// Of the bins k and `points` - k of a real signal's spectrum.
double untanglingAngle(int64_t points, int64_t k, bool inverse);
/// A sine or a cosine. An integer type's highest value stands for 1.
Scalar coefficient(double value, DType dtype);

template <typename Number>
struct Complex {
  Number re;
  Number im;

  Complex operator+(const Complex& other) const { return {re + other.re, im + other.im}; }
  Complex operator-(const Complex& other) const { return {re - other.re, im - other.im}; }
};

// For the interpreter's numbers, what kernels/val.h has for those of generated code.
inline double multiplyAdd(double a, double b, double c) { return a * b + c; }
inline int64_t convert(int64_t x, DType dtype) { return Scalar::ofInteger(dtype, x).integer(); }

template <typename Real>
struct FloatingPoint {
  using Number = Real;

  DType dtype;

  Number wrapped(Number x) const { return x; }
  Number halved(Number x) const { return x * 0.5; }
  Number scaled(Number x, double factor) const { return x * factor; }
  Complex<Number> shrunk(Complex<Number> z, int64_t /*radix*/) const { return z; }
  Complex<Number> turned(Complex<Number> z, Complex<Number> by) const {
    return {multiplyAdd(z.im * -1, by.im, z.re * by.re), multiplyAdd(z.re, by.im, z.im * by.re)};
  }
};

/// Numbers are int32 that hold values of `dtype`. Each stage first divides by its radix, so that sums rarely wrap.
template <typename Integer>
struct FixedPoint {
  using Number = Integer;

  DType dtype;

  Number wrapped(Number x) const { return convert(convert(x, dtype), DType::I32); }
  Number halved(Number x) const { return convert(x, DType::I32) >> 1; }
  Number scaled(Number x, double factor) const { return rounded(wide(x) * coefficient(factor, dtype).integer()); }
  Complex<Number> shrunk(Complex<Number> z, int64_t radix) const {
    const int64_t share = Scalar::highest(dtype).integer() / radix;
    return {rounded(wide(z.re) * share), rounded(wide(z.im) * share)};
  }
  Complex<Number> turned(Complex<Number> z, Complex<Number> by) const {
    return {rounded(wide(z.re) * wide(by.re) - wide(z.im) * wide(by.im)),
            rounded(wide(z.re) * wide(by.im) + wide(z.im) * wide(by.re))};
  }

 private:
  Number wide(Number x) const { return convert(x, signedIntegerOfSize(2 * sizeOf(dtype))); }
  Number rounded(Number product) const {
    const int fractionBits = 8 * sizeOf(dtype) - 1;
    return convert((product + (int64_t{1} << (fractionBits - 1))) >> fractionBits, DType::I32);
  }
};

template <typename Arithmetic>
using ComplexOf = Complex<typename Arithmetic::Number>;
template <typename Arithmetic>
using Points = std::vector<ComplexOf<Arithmetic>>;

/// a + i * b, and a - i * b.
template <typename Number>
std::pair<Complex<Number>, Complex<Number>> withQuarterTurns(const Complex<Number>& a, const Complex<Number>& b) {
  return {{a.re - b.im, a.im + b.re}, {a.re + b.im, a.im - b.re}};
}

/// Of 1, 2, 4 or 8 points.
template <typename Arithmetic>
Points<Arithmetic> evenButterfly(const Arithmetic& arithmetic, const Points<Arithmetic>& x, bool inverse) {
  const size_t half = x.size() / 2;
  if (half == 0) return x;
  Points<Arithmetic> parts[2];
  for (size_t q = 0; q < x.size(); ++q) parts[q % 2].push_back(x[q]);
  for (Points<Arithmetic>& part : parts) part = evenButterfly(arithmetic, part, inverse);

  Points<Arithmetic> y = x;
  for (size_t k = 0; k < half; ++k) {
    const ComplexOf<Arithmetic> a = parts[0][k];
    ComplexOf<Arithmetic> b = parts[1][k];
    if (half == 4 && k % 2 == 1) {
      const auto [ahead, behind] = withQuarterTurns(b, b);
      b = inverse ? ahead : behind;
      b = {arithmetic.scaled(b.re, std::numbers::sqrt2 / 2), arithmetic.scaled(b.im, std::numbers::sqrt2 / 2)};
    }
    if (2 * k < half) {
      y[k] = a + b;
      y[k + half] = a - b;
    } else {
      const auto [ahead, behind] = withQuarterTurns(a, b);
      y[k] = inverse ? ahead : behind;
      y[k + half] = inverse ? behind : ahead;
    }
  }
  return y;
}

/// Points q and p - q meet the same cosines and opposite sines, and so do results u and p - u.
template <typename Arithmetic>
Points<Arithmetic> oddButterfly(const Arithmetic& arithmetic, const Points<Arithmetic>& x, bool inverse) {
  using Z = ComplexOf<Arithmetic>;
  const auto p = static_cast<int64_t>(x.size());
  const auto times = [&](const Z& z, double factor) {
    return Z{arithmetic.scaled(z.re, factor), arithmetic.scaled(z.im, factor)};
  };
  Points<Arithmetic> y = x;
  Points<Arithmetic> sums = x;
  Points<Arithmetic> differences = x;
  for (int64_t q = 1; 2 * q < p; ++q) {
    sums[q] = x[q] + x[p - q];
    differences[q] = x[q] - x[p - q];
    y[0] = y[0] + sums[q];
  }
  for (int64_t u = 1; 2 * u < p; ++u) {
    Z even = x[0];
    Z odd = x[0];
    for (int64_t q = 1; 2 * q < p; ++q) {
      const int64_t steps = u * q % p;
      const bool mirrored = 2 * steps > p;
      const double angle = twiddleAngle(p, 1, p, mirrored ? p - steps : steps, 1, inverse);
      even = p == 3 ? even - Z{arithmetic.halved(sums[q].re), arithmetic.halved(sums[q].im)}
                    : even + times(sums[q], std::cos(angle));
      const Z term = times(differences[q], std::sin(angle));
      odd = q == 1 ? term : mirrored ? odd - term : odd + term;
    }
    std::tie(y[u], y[p - u]) = withQuarterTurns(even, odd);
  }
  return y;
}

/// `twiddles` are for the points from the second on. There may be none where they would all be exactly 1.
template <typename Arithmetic>
Points<Arithmetic> butterfly(const Arithmetic& arithmetic, Points<Arithmetic> x, const Points<Arithmetic>& twiddles,
                             bool inverse) {
  for (ComplexOf<Arithmetic>& z : x) z = arithmetic.shrunk(z, std::ssize(x));
  for (size_t q = 0; q < twiddles.size(); ++q) x[q + 1] = arithmetic.turned(x[q + 1], twiddles[q]);
  return x.size() % 2 == 0 ? evenButterfly(arithmetic, x, inverse) : oddButterfly(arithmetic, x, inverse);
}

/// From the elements k and `points` - k of the transform of a real signal's pairs, twice those bins of its spectrum.
/// With the inverse's twiddle, the other way round.
template <typename Arithmetic>
std::pair<ComplexOf<Arithmetic>, ComplexOf<Arithmetic>> untangled(const Arithmetic& arithmetic,
                                                                  ComplexOf<Arithmetic> low, ComplexOf<Arithmetic> high,
                                                                  const ComplexOf<Arithmetic>& twiddle) {
  low = arithmetic.shrunk(low, 2);
  high = arithmetic.shrunk({high.re, arithmetic.wrapped(high.im * -1)}, 2);
  const ComplexOf<Arithmetic> even = low + high;
  const ComplexOf<Arithmetic> turned = arithmetic.turned(low - high, twiddle);
  const ComplexOf<Arithmetic> odd{arithmetic.wrapped(turned.re), arithmetic.wrapped(turned.im)};
  return {even + odd, {even.re - odd.re, odd.im - even.im}};
}

/// From element 0 of that transform, the spectrum's first bin as the real part, and its last as the imaginary part.
/// Or the other way round.
template <typename Arithmetic>
ComplexOf<Arithmetic> untangledEnds(const Arithmetic& arithmetic, ComplexOf<Arithmetic> z, bool inverse) {
  if (inverse) return arithmetic.shrunk({arithmetic.wrapped(z.re + z.im), arithmetic.wrapped(z.re - z.im)}, 2);
  z = arithmetic.shrunk(z, 2);
  return {z.re + z.im, z.re - z.im};
}

}  // namespace ingot::fft
