// Weights for tiles that add several products in half of a word.
#pragma once

#include "kernels/tiles/tile.h"

namespace ingot {

/// Added to a word, it keeps the lower half from borrowing, so that a shift gives the upper half exactly.
inline constexpr int64_t halfOfLowerHalf = 1 << 15;

/// Constant 8-bit weights in steps of `depth`, each of whose products with any signed bytes sum to less than 2^15.
/// Trained weights are mostly small enough. From a step that is not, the largest are taken out and listed as outliers,
/// for the tile to add one by one, which it can for the last two of each four. The stream is then of no fixed length.
class BoundedWeights {
 public:
  /// Null if the problem does not suit, or if it has too many outliers.
  static std::shared_ptr<const BoundedWeights> of(const ProductProblem& problem, int depth,
                                                  const KernelOptions& options);

  int depth() const { return depth_; }
  /// Of finding and adding the outliers of some channels, on average.
  double cyclesOfOutliers(int channels, const Work& addOne, const Core& core) const;

  /// Appends the bytes [step][channel][depth], with `added` to each, and then the outliers. A run is whole steps.
  /// `placeOf` maps an outlier's position, in elements of whole steps, to what the tile is told: at most four times
  /// that.
  void pack(StreamWriter& stream, int64_t first, int count, int added,
            const std::function<int64_t(int64_t)>& placeOf) const;

  using AddOutlier = std::function<Vals(Val place, Val weight, const Vals& sums)>;
  /// Updates each channel's sums, and moves `stream` from the start of the outliers to their end.
  void addOutliers(Val& stream, std::span<Vals> channels, const AddOutlier& add) const;

 private:
  struct Outlier {
    int64_t position;
    int64_t weight;
  };

  /// False if a step is too large even without all that is in reach.
  bool takeOutliers(int64_t channel);

  int depth_ = 0;
  /// For each channel.
  std::vector<std::vector<int8_t>> kept_;
  std::vector<std::vector<Outlier>> outliers_;
  int64_t outlierCount_ = 0;
};

}  // namespace ingot
