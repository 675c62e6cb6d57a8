#pragma once

#include <memory>
#include <vector>

#include "kernels/trees/keys.h"

namespace ingot {

/// For each split, the share of rows that pass it, were all the ways to a leaf equally likely.
std::vector<double> visitsOf(const Tree& tree);

/// What the kernels for a `Trees` node share: each row is computed alone, from keys in scratch.
class TreesBase : public Kernel {
 public:
  double cycles(int64_t rowCount) const override { return cyclesOfRow_ * static_cast<double>(rowCount); }
  LayoutNeed outputNeed() const override { return LayoutNeed::DenseLastAxis; }
  std::optional<int> rowAxis() const override { return 0; }
  std::optional<RowRange> rowsNeeded(size_t input, Range rows) const override;

 protected:
  /// A walk takes `cyclesOfSplit` at each split, and `cyclesOfBoundWord` more for each 32 bits of a bound above a byte.
  struct Costs {
    double cyclesOfSplit = 0;
    double cyclesOfBoundWord = 0;
    double cyclesOfLeaf = 0;
  };

  TreesBase(const Node& node, const KernelOptions& options, const Costs& costs);

  const Forest& forest() const { return *forest_; }
  const TreeKeys& keys() const { return keys_; }
  int64_t keyBytes() const { return keys_.count() * sizeOf(keys_.dtype()); }

 private:
  static double cyclesWith(const TreeKeys& keys, const Forest& forest, const Core& core, const Costs& costs);
  static TreeKeys chooseKeys(const Node& node, const KernelOptions& options, const Costs& costs);

  std::shared_ptr<const Forest> forest_;
  TreeKeys keys_;
  double cyclesOfRow_;
};

}  // namespace ingot
