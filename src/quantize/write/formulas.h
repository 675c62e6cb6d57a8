// Formulas from stored integers to stored integers. They are written in floats, and computed in fixed point.
#pragma once

#include "optimize/formula.h"
#include "quantize/encoding.h"

namespace ingot::quantizer {

/// Collects the arguments of a map, which `optimize` may make the epilogue of the node before it.
class FormulaWriter {
 public:
  /// `shape` is the result's.
  FormulaWriter(GraphBuilder& builder, Shape shape) : builder_(builder), shape_(std::move(shape)) {}

  Expr argument(Value value) { return formula_.argumentFor(value); }
  Expr constant(const Tensor& values) { return argument(builder_.constant(values)); }
  /// A literal if all are equal.
  Expr channels(const PerChannel& values, DType dtype = DType::F32);

  /// The float32 that a stored number stands for.
  Expr decode(const Expr& stored, const Encoding& encoding);
  Expr decode(const Encoded& value) { return decode(argument(value.value), value.encoding); }

  Value addMap(const Expr& body);
  /// In integer arithmetic, if its error can be bounded by a few steps, or else by `tolerance`.
  Value addEncoded(const Expr& real, const Encoding& encoding, double tolerance = 0);

 private:
  GraphBuilder& builder_;
  Shape shape_;
  passes::Formula formula_{0};
};

/// The same reals in another encoding.
Value recode(GraphBuilder& builder, const Encoded& from, const Encoding& to);

}  // namespace ingot::quantizer
