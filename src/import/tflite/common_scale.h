#pragma once

#include <optional>

#include "import/tflite/operation.h"

namespace ingot::tflite {

/// A fine int32 scale on which the first inputs of a quantised operator can be added: twice their largest scale, with
/// extra fraction bits.
class CommonScale {
 public:
  /// By default there are as many fraction bits as leave room for a sum.
  CommonScale(const Operation& op, int inputs, std::optional<int> fractionBits = {});

  double scale() const;
  /// A stored element of that input, on the common scale.
  Expr term(const Expr& stored, int input) const;
  /// The type of a sum of so many terms.
  DType accumulator(int64_t terms) const;
  Expr toOutput(const Expr& sum, const QuantizedRange& range) const;

 private:
  const Operation& op_;
  int fractionBits_;
  double twiceLargest_ = 0;
};

}  // namespace ingot::tflite
