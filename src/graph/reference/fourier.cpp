#include <algorithm>
#include <type_traits>

#include "graph/butterflies.h"
#include "graph/reference/reference.h"
#include "graph/tensor_buffer.h"

namespace ingot::reference {
namespace {

template <typename Arithmetic>
class FrameTransform {
 public:
  FrameTransform(const op::Fourier& op, DType dtype) : op_(op), arithmetic_{isFloat(dtype) ? DType::F64 : dtype} {}

  Tensor run(std::span<const Tensor> operands, const TensorType& type) const {
    TensorBuffer result(type);
    int64_t position = 0;
    for (int64_t frame = 0; frame < type.shape[0] * type.shape[1]; ++frame) {
      const Points x = readFrame(operands, frame / type.shape[1], frame % type.shape[1] * op_.step);
      for (const Number element : transform(x)) result.set(position++, scalarOf(element));
    }
    return std::move(result).finish();
  }

 private:
  using Kind = op::Fourier::Kind;
  using Number = typename Arithmetic::Number;
  using Z = fft::ComplexOf<Arithmetic>;
  using Points = fft::Points<Arithmetic>;

  static Number numberOf(Scalar x) {
    if constexpr (std::is_floating_point_v<Number>) return x.to(DType::F64).real();
    return static_cast<Number>(x.integer());
  }

  static Scalar scalarOf(Number x) {
    if constexpr (std::is_floating_point_v<Number>) return Scalar::ofReal(DType::F64, x);
    return Scalar::ofInteger(DType::I64, static_cast<int64_t>(x));
  }

  Z root(double angle) const {
    return {numberOf(fft::coefficient(std::cos(angle), arithmetic_.dtype)),
            numberOf(fft::coefficient(std::sin(angle), arithmetic_.dtype))};
  }

  Points readFrame(std::span<const Tensor> operands, int64_t signal, int64_t start) const {
    const int64_t samples = operands[0].shape()[1];
    const int64_t parts = operands[0].shape()[2];
    const bool inPairs = op_.isReal() && !op_.isInverse();
    Points x(std::max(op_.points(), inPairs ? 0 : op_.size));
    for (int64_t i = 0; i < op_.size * parts; ++i) {
      const int64_t sample = op_.sampleAt(start + i / parts, samples);
      const bool exists = sample >= 0 && sample < samples;
      Number value = exists ? numberOf(operands[0].at((signal * samples + sample) * parts + i % parts)) : 0;
      if (operands.size() > 1) value *= numberOf(operands[1].at(i / parts));
      const int64_t place = inPairs || parts == 2 ? i : 2 * i;
      (place % 2 == 0 ? x[place / 2].re : x[place / 2].im) = value;
    }
    return x;
  }

  /// The elements of the result, in order.
  std::vector<Number> transform(Points x) const {
    if (op_.kind == Kind::InverseHalf) untangle(x);
    const Dims radices = fft::radicesOf(op_.points(), arithmetic_.dtype).value();
    for (int64_t done = 1; const int64_t radix : radices) {
      x = stage(x, done, radix);
      done *= radix;
    }
    if (op_.isReal() && !op_.isInverse()) untangle(x);

    std::vector<Number> elements;
    for (const Z& z : x) {
      if (op_.kind == Kind::Power) {
        elements.push_back(z.re * z.re + z.im * z.im);
      } else {
        elements.insert(elements.end(), {z.re, z.im});
      }
    }
    return elements;
  }

  Points stage(const Points& x, int64_t done, int64_t radix) const {
    const int64_t points = op_.points();
    Points y(points);
    for (int64_t k = 0; k < done; ++k) {
      Points twiddles;
      for (int64_t q = 1; q < radix; ++q)
        twiddles.push_back(root(fft::twiddleAngle(points, done, radix, q, k, op_.isInverse())));
      for (int64_t i = k; i < points / radix; i += done) {
        Points some;
        for (int64_t q = 0; q < radix; ++q) some.push_back(x[i + q * (points / radix)]);
        some = fft::butterfly(arithmetic_, some, twiddles, op_.isInverse());
        for (int64_t q = 0; q < radix; ++q) y[(i - k) * radix + q * done + k] = wrapped(some[q]);
      }
    }
    return y;
  }

  void untangle(Points& x) const {
    const int64_t points = op_.points();
    const bool inverse = op_.isInverse();
    const auto finished = [&](const Z& z) {
      return wrapped(inverse ? z : Z{arithmetic_.halved(z.re), arithmetic_.halved(z.im)});
    };
    for (int64_t k = 1; 2 * k <= points; ++k) {
      const auto [low, high] =
          fft::untangled(arithmetic_, x[k], x[points - k], root(fft::untanglingAngle(points, k, inverse)));
      x[k] = finished(low);
      x[points - k] = finished(high);
    }
    const Z ends = fft::untangledEnds(arithmetic_, inverse ? Z{x[0].re, x[points].re} : x[0], inverse);
    x[0] = inverse ? ends : Z{ends.re, 0};
    if (!inverse) x.push_back({ends.im, 0});
  }

  Z wrapped(const Z& z) const { return {arithmetic_.wrapped(z.re), arithmetic_.wrapped(z.im)}; }

  const op::Fourier& op_;
  Arithmetic arithmetic_;
};

}  // namespace

Tensor fourier(std::span<const Tensor> operands, const op::Fourier& fourier, const TensorType& type) {
  if (isFloat(type.dtype)) return FrameTransform<fft::FloatingPoint<double>>(fourier, type.dtype).run(operands, type);
  return FrameTransform<fft::FixedPoint<int64_t>>(fourier, type.dtype).run(operands, type);
}

}  // namespace ingot::reference
