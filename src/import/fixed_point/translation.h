#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "import/fixed_point/function_table.h"
#include "import/fixed_point/rounding.h"
#include "import/fixed_point/trace.h"

namespace ingot::fixed_point {

/// Computes a traced formula with numbers, at one precision.
class Translation {
 public:
  /// `ranges` are those of the trace's leaves.
  Translation(const Trace& trace, std::span<const ValueRange> ranges, Arithmetic& arithmetic);

  /// As `roundToStored`. `goal` is the error to aim at, in steps.
  Rounded quantize(const Reals& zero, const QuantizedRange& range, double goal);

 private:
  /// The earliest part that alone decides another, with only literals in between.
  struct Key {
    Expr part;
    /// Whether more than arithmetic lies in between.
    bool needsTable = false;
  };

  Key keyOf(const Expr& part) const;
  /// Exactly, by an entry for each value of an integer, if the result changes over few of them.
  std::optional<Rounded> quantizeEachValue(UnaryFunction function, const Expr& key, double zero,
                                           const QuantizedRange& range) const;
  std::optional<Rounded> quantizeByTable(const UnaryFunction& function, const Expr& key, double zero,
                                         const QuantizedRange& range, double goal);

  /// Computes a part once, however often it is used.
  Number numberOf(const Expr& part);
  Number compute(const Expr& part);
  Number ofInteger(const Expr& x);
  Number ofTable(const Expr& part, const Expr& key);
  Number ofArithmetic(const Expr& part);
  Number ofSelect(const Expr& part);

  Expr formula_;
  std::span<const Value> leaves_;
  std::span<const ValueRange> ranges_;
  Arithmetic& arithmetic_;
  std::unordered_map<const void*, Key> keys_;
  std::unordered_map<const void*, int> uses_;
  std::unordered_map<const void*, Number> numbers_;
};

}  // namespace ingot::fixed_point
