#pragma once

#include "kernels/tiles/tile.h"

namespace ingot {

/// Gives a matrix product whose filter is computed at run time the tiles that are made for constant weights. It lays
/// out a block of the filter's columns in scratch as the tile would have packed them, with the biases before them.
class FilterPacker {
 public:
  static bool suits(const Node& node, const ProductProblem& problem);
  /// The problem as the tiles are to see it: with weights that might be any, and that add nothing to the stream's
  /// biases.
  static ProductProblem withStandIns(ProductProblem problem);

  FilterPacker(const ProductProblem& problem, const Tile& tile) : problem_(problem), tile_(tile) {}

  int64_t scratchBytes() const;
  /// Of all blocks.
  double cycles(const Target& target) const;
  /// `filter` is [depth, channels]. The biases gain the input's zero point times the sums of the weights.
  void emit(Val scratch, const Operand& filter, Val firstChannel, int channels, Val biases) const;
  Val biasesIn(Val scratch) const { return reinterpret(scratch, DType::I32); }
  Val weightsIn(Val scratch) const { return scratch + biasBytes(); }

 private:
  int64_t biasBytes() const;
  int64_t inputZero() const { return problem_.inputZero + tile_.input().offset; }
  /// All columns at once, by shuffles. Gives the sums of their weights.
  Val packRows(const Tile::Packing& packing, int channels, Val to, Val from, const Dims& strides) const;
  /// Gives the sum of its weights.
  Val packColumn(const Tile::Packing& packing, int channel, Val to, Val from, int64_t stride) const;

  const ProductProblem& problem_;
  const Tile& tile_;
};

}  // namespace ingot
