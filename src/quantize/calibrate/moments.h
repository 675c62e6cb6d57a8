#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/random.h"

namespace ingot::quantizer {

/// The means of the inputs that a filter's rows meet, and of their products in pairs.
class Moments {
 public:
  /// For a node that `hasWeights`.
  explicit Moments(const Node& product);

  /// Adds some patches of the product's input, which is one of `samples` that are to come. It leaves out those with
  /// a NaN, which lie beyond a length.
  void add(const Node& product, std::span<const float> input, int64_t samples);

  int64_t patches() const { return patches_; }
  /// Pairs are kept within blocks of this many rows, so that a deep filter's cost grows only with its depth.
  int64_t blockRows() const { return blockRows_; }
  double mean(int64_t group, int64_t row) const { return sums_[group * depth_ + row] / patches_; }
  /// Of two rows of one block.
  double meanProduct(int64_t group, int64_t a, int64_t b) const {
    return products_[(group * depth_ + std::max(a, b)) * blockRows_ + std::min(a, b) % blockRows_] / patches_;
  }

 private:
  void addPatch(int64_t group, std::span<const float> patch);

  int64_t groups_;
  int64_t depth_;
  int64_t blockRows_;
  int64_t patches_ = 0;
  std::vector<double> sums_;
  std::vector<float> products_;
  Random random_{0};
};

}  // namespace ingot::quantizer
