#include "target/cost_model.h"

#include <algorithm>

namespace ingot {
namespace {

constexpr double instructionsOfSoftFloat = 25;
constexpr double instructionsOfFunction = 20;

}  // namespace

Work Work::operator*(double times) const {
  return {simple * times,       multiplies * times,
          multiplyAdds * times, floatMultiplyAdds * times,
          loads * times,        furtherWords * times,
          stores * times,       branches * times,
          chain * times,        onVectors};
}

double cyclesOf(const Work& work, const Core& core) {
  const Timings& t = core.timings;
  const double simple = work.simple * t.simple;
  const double products =
      work.multiplies * t.multiply + work.multiplyAdds * t.multiplyAdd + work.floatMultiplyAdds * t.floatMultiplyAdd;
  const double loads = work.loads * t.load + work.furtherWords * t.furtherWord;
  const double stores = work.stores * t.store;
  if (!core.inOrder) {
    // Loads that a unit has room for still take their turn at the decoder.
    return std::max({simple + products, loads, stores, work.chain * t.sumLatency}) + loads / 8;
  }
  const double busiestUnit = work.onVectors ? std::max({simple, products, loads + stores}) * t.vectorBeats : 0;
  return std::max(simple + products + loads + stores, busiestUnit) + work.branches * t.branch;
}

double cyclesOfOperation(const Expr& part, const Core& core, bool hasFloatUnit) {
  using enum ScalarOp;
  const bool readsFloat = !part.operands().empty() && isFloat(part.operands().back().dtype());
  const double unit = (readsFloat || isFloat(part.dtype())) && !hasFloatUnit ? instructionsOfSoftFloat : 1;
  switch (part.op()) {
    case Argument:
    case Literal:
    case Bitcast: return 0;
    case Select: return 1;
    case Cast: return isFloat(part.dtype()) ? unit : readsFloat ? unit + 2 : 0;
    case MulHigh:
    case RescaleOnce:
    case RescaleTwice: return core.timings.longMultiply + 2;
    case Lookup: return core.timings.load + 3;
    case Div:
    case Rem:
    case Sqrt: return std::max(core.timings.divide, 4 * unit);
    default: return part.op() >= Exp ? instructionsOfFunction * unit : unit;
  }
}

double cyclesOfOperation(const Expr& part, const Target& target) {
  const DType operand = part.operands().empty() ? part.dtype() : part.operands().back().dtype();
  return cyclesOfOperation(part, target.core(),
                           softFloatCycles(part.dtype(), target) + softFloatCycles(operand, target) == 0);
}

double softFloatCycles(DType dtype, const Target& target) {
  const bool isSoft = isFloat(dtype) && !target.hasFloatUnit(dtype == DType::F16 ? DType::F32 : dtype);
  // Support libraries have assembly for most Arm processors, and portable C for the others.
  const bool hasAssembly = target.architecture == Architecture::Arm && !target.isThumb1();
  return isSoft ? instructionsOfSoftFloat * (hasAssembly ? 1 : 4) : 0;
}

double cyclesToFetch(int64_t bytes, const Core& core) { return static_cast<double>(bytes) * core.cyclesPerByte; }

double cyclesOfCall(const Core& core) {
  return cyclesOf({.simple = 20, .loads = 5, .furtherWords = 10, .stores = 10, .branches = 4}, core);
}

}  // namespace ingot
