// The small language that kernels are generated in. codegen/ implements it on LLVM, and in C.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/scalar.h"
#include "target/target.h"

namespace ingot {

class CodeBuilder;
class Tensor;

/// A scalar, a vector of any length, or a pointer to elements. In a register a `Bool` is one bit.
struct ValType {
  DType element = DType::I32;
  int lanes = 1;
  bool pointer = false;

  bool operator==(const ValType&) const = default;
};

/// A value of the code being generated.
struct Val {
  CodeBuilder* builder = nullptr;
  void* handle = nullptr;
  ValType type;

  DType dtype() const { return type.element; }
  int lanes() const { return type.lanes; }
  explicit operator bool() const { return handle != nullptr; }
};

using Vals = std::vector<Val>;

/// The machine's own operations, signed or not by the operands' type. Unlike `ScalarOp`, they leave division by zero
/// and shifts beyond the width undefined. Each float operation rounds once, and none fuses with another.
enum class Binary : uint8_t { Add, Sub, Mul, Div, Rem, And, Or, Xor, ShiftLeft, ShiftRight };

/// With a NaN, all but `NotEqual` are false. Pointers compare too.
enum class Comparison : uint8_t { Equal, NotEqual, Less, LessOrEqual };

/// What some processors do in one instruction. `expand` gives each in plain operations, so a builder need know none.
enum class Intrinsic : uint8_t {
  Min,  ///< Of floats, NaN if either is.
  Max,
  Abs,  ///< Of a float or a signed integer.

  // Floats.
  MultiplyAdd,  ///< a * b + c, rounded once or twice, whichever is faster on the target.
  CopySign,     ///< (magnitude, sign)
  Floor,
  Ceil,
  RoundEven,
  Sqrt,
  SaturatingCast,  ///< To an integer: truncates and saturates, and NaN becomes 0.

  // Integers.
  CountLeadingZeros,
  CountTrailingZeros,  ///< The operand is not 0.
  FunnelShiftLeft,     ///< (high, low, places), unsigned: the upper half of the pair, shifted by places % its width.
  MulHigh,             ///< As `ScalarOp::MulHigh`.
  MulHighInRange,      ///< The same, but the square of the lowest int32 may wrap instead of saturating.
  Clamp,               ///< (x, low, high): min(max(x, low), high), where the limits are known scalars.

  // The two halves of a word, as Arm's DSP extension has them. They wrap.
  DualMultiplyAdd,  ///< (a, b, sum): adds the products of the signed halves.
  SignedEvenBytes,  ///< Widens bytes 0 and 2.
  UnsignedEvenBytes,
  AddHalves,
  SubtractHalves,

  AnyLane,  ///< Whether a bool holds in any lane, as a scalar.
  Lookup,   ///< (table, indices, size): the elements, cast to the result's type. The size is known, and above each
            ///< index.
};

/// Generates the body of one function. Operands of one operation have one type; `val.h` adds operators and shorthands.
class CodeBuilder {
 public:
  virtual ~CodeBuilder() = default;

  virtual const Target& target() const = 0;

  /// One value for each lane.
  virtual Val constant(std::span<const Scalar> lanes) = 0;
  /// The value of an integer scalar that is known while generating; arithmetic on constants is.
  virtual std::optional<int64_t> knownInteger(Val x) = 0;

  virtual Val binary(Binary op, Val a, Val b) = 0;
  virtual Val compare(Comparison op, Val a, Val b) = 0;
  /// The condition is a scalar or has the operands' lanes.
  virtual Val select(Val condition, Val ifTrue, Val ifFalse) = 0;
  /// As a C cast does, so a float must fit the integer that it becomes.
  virtual Val convert(Val x, DType dtype) = 0;
  /// The same bits as another type. A pointer may change its element type, or become or come from an index.
  virtual Val reinterpret(Val x, ValType type) = 0;
  /// Lane i of the result is lane `picks[i]` of `a` followed by `b`, or anything if that is -1. A scalar is a vector of
  /// one lane, as operand and as result; `a` and `b` may differ in length.
  virtual Val shuffle(Val a, Val b, std::span<const int> picks) = 0;

  /// `elements` has the target's index type.
  virtual Val offset(Val pointer, Val elements) = 0;
  /// Touches only the lanes' own bytes. `alignment` is in bytes, and 0 means that of an element.
  virtual Val load(Val pointer, int lanes, int alignment) = 0;
  virtual void store(Val pointer, Val x, int alignment) = 0;
  /// A pointer to elements on the stack. For a few bytes only: working memory belongs in a kernel's scratch.
  virtual Val stackArray(DType dtype, int64_t elements) = 0;
  /// The address of an array of C structures on the stack, given as the values of their fields. It is not empty.
  virtual Val stackRecords(std::span<const Vals> records) = 0;
  /// A pointer to elements, of which there are some, in the object itself. Weights belong in the constant region.
  virtual Val constantArray(const Tensor& contents) = 0;

  /// Null if the builder has nothing better than the expansion. Generators call `intrinsic`, which takes either.
  virtual Val instruction(Intrinsic /*op*/, DType /*result*/, const Vals& /*operands*/) { return {}; }
  /// Hints: that a condition holds, and that an address, which need not be valid, will be read before long.
  virtual void assume(Val /*condition*/) {}
  virtual void prefetch(Val /*pointer*/) {}

  /// A scalar function of the C maths library, which the bundle's user must then link.
  virtual Val callLibm(std::string_view name, DType result, std::span<const Val> operands) = 0;
  /// A C function of the application's, which takes pointers and `int`s. Gives nothing if it has no result.
  virtual Val callApplication(std::string_view name, std::optional<DType> result, std::span<const Val> operands) = 0;
  /// `x`, but the optimiser cannot tell where it came from, so cannot re-derive it or move its uses above this point.
  virtual Val opaque(Val x) = 0;

  /// for (i = begin; i < end; i += step) carried = body(i, carried); return carried;
  /// The bounds have the index type, and `step` is positive. The loop is neither unrolled nor vectorised later.
  virtual Vals loop(Val begin, Val end, int64_t step, const Vals& carried,
                    const std::function<Vals(Val, const Vals&)>& body) = 0;
  /// while (condition(carried)) carried = body(carried); return carried;
  virtual Vals loopWhile(const Vals& carried, const std::function<Val(const Vals&)>& condition,
                         const std::function<Vals(const Vals&)>& body) = 0;
  /// Gives the values of the side that ran. A condition known while generating makes only that side.
  virtual Vals branch(Val condition, const std::function<Vals()>& ifTrue, const std::function<Vals()>& ifFalse) = 0;
  /// Ends the inference with the status of an index out of range, 1, if the condition holds.
  virtual void failIf(Val condition) = 0;
  /// Ends the inference with this `int` as its status, unless it is 0.
  virtual void failWith(Val status) = 0;
};

}  // namespace ingot
