#include "import/fixed_point/reals.h"

#include <algorithm>
#include <cmath>

namespace ingot::fixed_point {

Reals::Reals(Shape shape, std::vector<double> values) : shape_(std::move(shape)), values_(std::move(values)) {
  if (std::ranges::adjacent_find(values_, std::not_equal_to()) != values_.end()) return;
  shape_.clear();
  values_.resize(1);
}

double Reals::at(int64_t position, const Shape& shape) const {
  if (shape == shape_) return values_[position];
  int64_t own = 0;
  int64_t stride = 1;
  for (size_t back = 1; back <= shape_.size(); ++back) {
    own += position % shape.end()[-back] % shape_.end()[-back] * stride;
    stride *= shape_.end()[-back];
    position /= shape.end()[-back];
  }
  return values_[own];
}

Reals Reals::map(const std::function<double(double)>& function) const {
  std::vector<double> results = values_;
  for (double& value : results) value = function(value);
  return {shape_, std::move(results)};
}

Reals Reals::with(const Reals& other, const std::function<double(double, double)>& function) const {
  const Shape shape = broadcastShapes(shape_, other.shape_);
  if (elementCount(shape) > std::max(std::ssize(values_), std::ssize(other.values_))) return NAN;
  std::vector<double> results(elementCount(shape));
  for (int64_t i = 0; i < std::ssize(results); ++i) results[i] = function(at(i, shape), other.at(i, shape));
  return {shape, std::move(results)};
}

Reals Reals::rounded() const {
  return map([](double x) { return std::nearbyint(x); });
}

ValueRange Reals::range() const {
  if (std::ranges::any_of(values_, [](double x) { return std::isnan(x); })) return ValueRange::all(DType::F64);
  const auto [low, high] = std::ranges::minmax(values_);
  return {low, high};
}

Tensor Reals::toTensor(DType dtype) const { return Tensor::ofReals({dtype, shape_}, values_); }

Reals lesser(const Reals& a, const Reals& b) {
  return a.with(b, [](double x, double y) { return std::isnan(x) || x < y ? x : y; });
}

Reals greater(const Reals& a, const Reals& b) {
  return a.with(b, [](double x, double y) { return std::isnan(x) || x > y ? x : y; });
}

double missOf(const Reals& values) {
  return values.map([](double x) { return std::isinf(x) ? 0 : x - std::nearbyint(x); }).magnitude();
}

}  // namespace ingot::fixed_point
