#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/scalar.h"
#include "graph/types.h"
#include "support/bytes.h"

namespace ingot {

/// Marks a tensor whose values another training of the model would change. They may be moved, computed with and stored,
/// but no choice of code or layout may depend on them.
struct Seal {
  /// Sealed tensors are equal only if they also have one origin, so never by chance.
  uint64_t origin = 0;
  /// The least and the greatest integer that any training may have here, if not those of the type.
  std::optional<std::pair<int64_t, int64_t>> bounds;

  /// That of something computed from it, in a way that `how` tells from others.
  Seal derived(uint64_t how) const { return {(origin ^ (origin >> 29)) * 0x9e3779b97f4a7c15 + how}; }
  bool operator==(const Seal&) const = default;
};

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
  const std::optional<Seal>& seal() const { return seal_; }

  Scalar at(int64_t position) const;
  std::vector<int64_t> integers() const;
  std::vector<double> reals() const;
  /// The value of all the elements, if there are some, they are the same, and they are not sealed.
  std::optional<Scalar> uniformValue() const;

  Tensor reshaped(Shape shape) const;
  Tensor converted(DType dtype) const;
  Tensor withSeal(std::optional<Seal> seal) const;

  /// Same type, same bits and same seal.
  bool operator==(const Tensor& other) const;

 private:
  TensorType type_{DType::F32, {0}};
  SharedBytes data_;
  std::optional<Seal> seal_;
};

}  // namespace ingot
