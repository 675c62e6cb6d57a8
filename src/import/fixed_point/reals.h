#pragma once

#include <functional>
#include <vector>

#include "graph/tensor.h"
#include "graph/value_range.h"

namespace ingot::fixed_point {

/// A real constant of a formula: one number, or one for each channel or element. Operations broadcast, but give NaN
/// where the result would be larger than both operands, since it would have to be stored.
class Reals {
 public:
  Reals(double value = 0) : values_{value} {}
  explicit Reals(const Tensor& tensor) : Reals(tensor.shape(), tensor.reals()) {}

  Reals map(const std::function<double(double)>& function) const;
  Reals with(const Reals& other, const std::function<double(double, double)>& function) const;
  Reals rounded() const;

  bool isUniform() const { return values_.size() == 1; }
  /// Unbounded if there is a NaN.
  ValueRange range() const;
  double magnitude() const { return range().magnitude(); }
  Tensor toTensor(DType dtype) const;

 private:
  Reals(Shape shape, std::vector<double> values);
  /// For a position in a tensor to whose shape this broadcasts.
  double at(int64_t position, const Shape& shape) const;

  Shape shape_;
  std::vector<double> values_;
};

inline Reals operator+(const Reals& a, const Reals& b) { return a.with(b, std::plus()); }
inline Reals operator-(const Reals& a, const Reals& b) { return a.with(b, std::minus()); }
inline Reals operator*(const Reals& a, const Reals& b) { return a.with(b, std::multiplies()); }
inline Reals operator/(const Reals& a, const Reals& b) { return a.with(b, std::divides()); }
Reals lesser(const Reals& a, const Reals& b);
Reals greater(const Reals& a, const Reals& b);

/// How far the values are from whole numbers, infinities aside.
double missOf(const Reals& values);

}  // namespace ingot::fixed_point
