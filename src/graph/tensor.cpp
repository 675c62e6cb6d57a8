#include "graph/tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "graph/tensor_buffer.h"
#include "support/error.h"

namespace ingot {
namespace {

void checkCount(const TensorType& type, size_t count) {
  if (std::cmp_not_equal(count, type.elements())) invalid("{} cannot hold {} elements", toString(type), count);
}

}  // namespace

Tensor::Tensor(TensorType type, SharedBytes data) : type_(std::move(type)), data_(std::move(data)) {
  if (std::cmp_not_equal(data_.size(), type_.bytes())) {
    invalid("{} takes {} bytes, but its data has {}", toString(type_), type_.bytes(), data_.size());
  }
  if (dtype() == DType::Bool && std::ranges::any_of(data_.span(), [](std::byte b) { return b > std::byte{1}; })) {
    *this = generate(type_, [&](int64_t position) { return at(position); });
  }
}

Tensor Tensor::filled(Shape shape, Scalar value) {
  TensorBuffer buffer({value.dtype(), std::move(shape)});
  buffer.fill(value);
  return std::move(buffer).finish();
}

Tensor Tensor::ofIntegers(TensorType type, std::span<const int64_t> values) {
  checkCount(type, values.size());
  return generate(std::move(type), [&](int64_t position) { return Scalar::ofInteger(DType::I64, values[position]); });
}

Tensor Tensor::ofReals(TensorType type, std::span<const double> values) {
  checkCount(type, values.size());
  return generate(std::move(type), [&](int64_t position) { return Scalar::ofReal(DType::F64, values[position]); });
}

Tensor Tensor::generate(TensorType type, const std::function<Scalar(int64_t)>& element) {
  const int64_t count = type.elements();
  TensorBuffer buffer(std::move(type));
  for (int64_t position = 0; position < count; ++position) buffer.set(position, element(position));
  return std::move(buffer).finish();
}

Scalar Tensor::at(int64_t position) const {
  const int64_t offset = position * sizeOf(dtype());
  if (offset < 0 || std::cmp_greater_equal(offset, data_.size())) internalError("a position lies outside its tensor");
  return Scalar::load(dtype(), data_.data() + offset);
}

std::vector<int64_t> Tensor::integers() const {
  std::vector<int64_t> values(elements());
  for (int64_t position = 0; position < std::ssize(values); ++position) values[position] = at(position).integer();
  return values;
}

std::vector<double> Tensor::reals() const {
  std::vector<double> values(elements());
  for (int64_t position = 0; position < std::ssize(values); ++position) values[position] = at(position).real();
  return values;
}

std::optional<Scalar> Tensor::uniformValue() const {
  if (data_.size() == 0 || seal_) return std::nullopt;
  const int size = sizeOf(dtype());
  if (std::memcmp(data_.data(), data_.data() + size, data_.size() - size) != 0) return std::nullopt;
  return at(0);
}

Tensor Tensor::reshaped(Shape shape) const {
  if (elementCount(shape) != elements()) invalid("cannot reshape {} to {}", toString(type_), toString(shape));
  Tensor result = *this;
  result.type_.shape = std::move(shape);
  return result;
}

Tensor Tensor::converted(DType dtype) const {
  if (dtype == type_.dtype) return *this;
  const Tensor result = generate({dtype, shape()}, [&](int64_t position) { return at(position); });
  return seal_ ? result.withSeal(seal_->derived(static_cast<uint64_t>(dtype))) : result;
}

Tensor Tensor::withSeal(std::optional<Seal> seal) const {
  Tensor result = *this;
  result.seal_ = seal;
  return result;
}

bool Tensor::operator==(const Tensor& other) const {
  if (type_ != other.type_ || seal_ != other.seal_) return false;
  return data_.size() == 0 || data_.data() == other.data_.data() ||
         std::memcmp(data_.data(), other.data_.data(), data_.size()) == 0;
}

}  // namespace ingot
