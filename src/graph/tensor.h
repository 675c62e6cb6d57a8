#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "graph/scalar.h"
#include "graph/types.h"
#include "support/bytes.h"

namespace ingot {

/// An immutable row-major array in the host's byte order. Copies share the data, which need not be aligned.
class Tensor {
 public:
  /// float32[0]
  Tensor() = default;
  /// Refuses data whose size disagrees with the type.
  Tensor(TensorType type, SharedBytes data);

  static Tensor filled(Shape shape, Scalar value);
  static Tensor ofIntegers(TensorType type, std::span<const int64_t> values);
  static Tensor ofReals(TensorType type, std::span<const double> values);
  /// `element` takes a row-major position; its result is converted to the tensor's element type.
  static Tensor generate(TensorType type, const std::function<Scalar(int64_t)>& element);

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int64_t elements() const { return type_.elements(); }
  const SharedBytes& data() const { return data_; }

  Scalar at(int64_t position) const;
  std::vector<int64_t> integers() const;
  std::vector<double> reals() const;
  /// The value of all the elements, if there are some and they are the same.
  std::optional<Scalar> uniformValue() const;

  Tensor reshaped(Shape shape) const;
  Tensor converted(DType dtype) const;

  /// Same type and same bits.
  bool operator==(const Tensor& other) const;

 private:
  TensorType type_{DType::F32, {0}};
  SharedBytes data_;
};

}  // namespace ingot
