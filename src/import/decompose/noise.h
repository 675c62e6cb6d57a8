// Random numbers, as formulas of each element's position and of one state, the seed.
//
// Each draw takes the next number of a SplitMix64 generator, whose state the seed is. That number, mixed with the trips
// of the loops around the draw, is the key of a hash of the positions. So elements are independent of the order in
// which they are computed, and the bits are the same on every target.
#pragma once

#include <string_view>

#include "graph/builder.h"

namespace ingot {

// The state, which begins as 0.
constexpr std::string_view seedName = "random_seed";
inline TensorType seedType() { return {DType::U64, {1}}; }

/// One use of the generator. All results are float32.
class Noise {
 public:
  /// Draws with another `salt` give other numbers from the same seed.
  Noise(GraphBuilder& builder, uint64_t salt);

  /// Multiples of 2^-24 in [0, 1).
  Value uniform(const Shape& shape) const;
  /// With mean 0 and deviation 1.
  Value normal(const Shape& shape) const;
  /// int32[rows, samples]: classes, by the probabilities whose logarithms logits[rows, classes] holds up to a constant.
  Value classes(Value logits, int64_t samples) const;

 private:
  /// Gives `formula` two independent uniform numbers for each element.
  Value generate(const Shape& shape, const std::function<Expr(Expr, Expr)>& formula) const;

  GraphBuilder& builder_;
  Value lowKey_;
  Value highKey_;
};

}  // namespace ingot
