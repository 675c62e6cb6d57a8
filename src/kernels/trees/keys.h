#pragma once

#include <map>
#include <utility>
#include <vector>

#include "graph/forest.h"
#include "kernels/kernel.h"

namespace ingot {

/// A row's features as unsigned integers, made once for all the trees, such that a split goes low just if its key is at
/// most its bound. So a walk compares no floats and knows nothing of missing values: a feature whose NaN goes low at
/// some splits and high at others has two keys.
class TreeKeys {
 public:
  enum class Method : uint8_t {
    Bits,   ///< The float's bits in rising order, without the places and the range that no threshold tells apart.
    Ranks,  ///< The number of the key's thresholds that the feature exceeds, by bisection. That is often one byte.
  };

  TreeKeys(const Forest& forest, DType features, Method method);

  std::string description() const;
  DType dtype() const { return dtype_; }
  int64_t count() const { return std::ssize(keys_); }
  int64_t keyOf(const Tree::Split& split) const { return positions_.at({split.feature, split.missingIsLow}); }
  uint64_t boundOf(const Tree::Split& split) const;

  /// For one row.
  double cycles(const Core& core) const;
  /// Of its tables and, roughly, its code.
  int64_t bytes() const;

  void addTables(Kernel& kernel);
  /// Writes the keys of a row of the kernel's first input.
  void emit(CodeBuilder& code, const KernelArguments& arguments, Val row, Val keys, Goal goal) const;

 private:
  struct Key {
    int32_t feature = 0;
    bool missingIsLow = false;
    /// As `ordered` gives them, rising.
    Dims thresholds;
  };

  /// Neighbouring keys that one loop makes.
  struct Run {
    int64_t first = 0;
    int64_t count = 0;
    bool missingIsLow = false;
    int probes = 0;
  };

  int64_t ordered(double threshold) const;
  Val ordered(Val bits) const;
  /// For NaN, an end of the value's range.
  Val unlessMissing(Val bits, Val value, bool missingIsLow) const;
  int probesFor(const Key& key) const;
  bool keepsAllBits() const { return method_ == Method::Bits && sizeOf(dtype_) == sizeOf(features_); }
  Val keyOfBits(Val x) const;

  DType features_;
  Method method_;
  DType dtype_ = DType::U8;
  std::vector<Key> keys_;
  std::vector<Run> runs_;
  std::map<std::pair<int32_t, bool>, int64_t> positions_;
  int64_t lowest_ = INT64_MAX;
  /// The low bits in which all thresholds agree.
  int sharedBits_ = 0;
  size_t featureInput_ = 0;
  size_t countInput_ = 0;
  size_t thresholdInput_ = 0;
};

}  // namespace ingot
