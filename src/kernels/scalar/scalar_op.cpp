#include "kernels/scalar/scalar_op.h"

#include "kernels/lanes.h"
#include "kernels/scalar/cast.h"
#include "kernels/scalar/float_ops.h"
#include "kernels/scalar/functions.h"
#include "kernels/scalar/integer_ops.h"
#include "support/error.h"

namespace ingot {
namespace {

Val emitIntegerOp(ScalarOp op, const Vals& x) {
  switch (op) {
    case ScalarOp::Div: return integerDiv(x[0], x[1]);
    case ScalarOp::Rem: return integerRem(x[0], x[1]);
    case ScalarOp::Min: return integerMin(x[0], x[1]);
    case ScalarOp::Max: return integerMax(x[0], x[1]);
    case ScalarOp::Neg: return like(x[0], 0) - x[0];
    case ScalarOp::Abs: return integerAbs(x[0]);
    case ScalarOp::And: return x[0] & x[1];
    case ScalarOp::Or: return x[0] | x[1];
    case ScalarOp::Xor: return x[0] ^ x[1];
    case ScalarOp::Not: return x[0] ^ -1;
    case ScalarOp::ShiftLeft: return shiftLeft(x[0], x[1]);
    case ScalarOp::ShiftRight: return shiftRight(x[0], x[1]);
    case ScalarOp::CountLeadingZeros: return intrinsic(Intrinsic::CountLeadingZeros, x);
    case ScalarOp::MulHigh: return intrinsic(Intrinsic::MulHigh, x);
    case ScalarOp::RescaleTwice: return rescaleTwice(x[0], x[1], x[2]);
    case ScalarOp::RescaleOnce: return rescaleOnce(x[0], x[1], x[2]);
    default: internalError("not an operation on integers");
  }
}

Val emitFloat32Function(ScalarOp op, const Vals& x) {
  switch (op) {
    case ScalarOp::Exp: return inlineExp(x[0]);
    case ScalarOp::Log: return inlineLog(x[0]);
    case ScalarOp::Pow: return inlinePow(x[0], x[1]);
    case ScalarOp::Tanh: return inlineTanh(x[0]);
    case ScalarOp::Sigmoid: return inlineSigmoid(x[0]);
    case ScalarOp::Erf: return inlineErf(x[0]);
    case ScalarOp::Sin: return inlineSin(x[0]);
    case ScalarOp::Cos: return inlineCos(x[0]);
    default: return callLibmPerLane(nameOf(op), x);
  }
}

Val emitFloat64Function(ScalarOp op, const Vals& x) {
  if (op != ScalarOp::Sigmoid) return callLibmPerLane(nameOf(op), x);
  const Val small = callLibmPerLane("exp", {floatNeg(floatAbs(x[0]))});
  return select(x[0] < 0, small, 1) / (small + 1);
}

Val emitFloatOp(ScalarOp op, const Vals& x) {
  switch (op) {
    case ScalarOp::Div: return x[0] / x[1];
    case ScalarOp::Rem: return floatRem(x[0], x[1]);
    case ScalarOp::Min: return intrinsic(Intrinsic::Min, x);
    case ScalarOp::Max: return intrinsic(Intrinsic::Max, x);
    case ScalarOp::Neg: return floatNeg(x[0]);
    case ScalarOp::Abs: return floatAbs(x[0]);
    case ScalarOp::Floor: return intrinsic(Intrinsic::Floor, x);
    case ScalarOp::Ceil: return intrinsic(Intrinsic::Ceil, x);
    case ScalarOp::RoundEven: return floatRoundEven(x[0]);
    case ScalarOp::Sqrt: return intrinsic(Intrinsic::Sqrt, x);
    default: return x[0].dtype() == DType::F32 ? emitFloat32Function(op, x) : emitFloat64Function(op, x);
  }
}

Val emitOnFloat16(ScalarOp op, Vals operands) {
  for (Val& x : operands) x = emitCast(x, DType::F32);
  const Val result = emitScalarOp(op, operands);
  return isFloat(result.dtype()) ? emitCast(result, DType::F16) : result;
}

}  // namespace

Val emitScalarOp(ScalarOp op, const Vals& operands) {
  if (op == ScalarOp::Select) return select(operands[0], operands[1], operands[2]);
  if (operands[0].dtype() == DType::F16) return emitOnFloat16(op, operands);
  const Vals x = splatAll(operands);
  switch (op) {
    case ScalarOp::Equal: return equal(x[0], x[1]);
    case ScalarOp::Less: return x[0] < x[1];
    case ScalarOp::LessOrEqual: return x[0] <= x[1];
    case ScalarOp::Add: return x[0] + x[1];
    case ScalarOp::Sub: return x[0] - x[1];
    case ScalarOp::Mul: return x[0] * x[1];
    default: return isFloat(x[0].dtype()) ? emitFloatOp(op, x) : emitIntegerOp(op, x);
  }
}

}  // namespace ingot
