#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "graph/expr.h"

namespace ingot::passes {

/// Whether it is a type in which quantised tensors are stored.
inline bool isNarrowInteger(DType dtype) { return isInteger(dtype) && sizeOf(dtype) <= 2; }

/// Hands out the seals of one model, in an order that its structure alone decides.
class Sealer {
 public:
  using Bounds = std::optional<std::pair<int64_t, int64_t>>;

  explicit Sealer(uint64_t firstOrigin = 0) : origins_(firstOrigin) {}

  /// With an origin of its own.
  Tensor apart(const Tensor& values, Bounds bounds = {});
  /// With one origin for all that lie at one address, as tied weights do.
  Tensor shared(const Tensor& values);
  /// Converters also store equal tensors once, and small or uniform ones may be equal in one training and not the next.
  Tensor weights(const Tensor& values);
  /// With an origin that the name alone decides, and so the same in each entry of a bundle.
  static Tensor named(const Tensor& values, std::string_view name);
  Expr literal(Scalar value) { return Expr::sealedLiteral(apart(Tensor::filled({}, value))); }

 private:
  uint64_t origins_;
  /// Each keeps its address taken.
  std::map<const std::byte*, Tensor> shared_;
};

}  // namespace ingot::passes
