// Operators and shorthands over `CodeBuilder`. A scalar that meets a vector is repeated in every lane, a C++ number
// takes the other operand's type, and pointer arithmetic counts elements.
#pragma once

#include <concepts>
#include <functional>
#include <type_traits>

#include "kernels/code_builder.h"

namespace ingot {

Val constant(CodeBuilder& code, Scalar value, int lanes = 1);
/// Of the target's index type.
Val indexConstant(CodeBuilder& code, int64_t value);

/// The right-hand side of an operation.
class ValOrNumber {
 public:
  ValOrNumber(Val value) : value_(value) {}
  template <std::integral Number>
  ValOrNumber(Number number) : number_(Scalar::ofInteger(DType::I64, number)) {}
  template <std::floating_point Number>
  ValOrNumber(Number number) : number_(Scalar::ofReal(DType::F64, number)) {}

  Val beside(Val other) const;

 private:
  Val value_;
  Scalar number_;
};

Val operator+(Val a, ValOrNumber b);
Val operator-(Val a, ValOrNumber b);
Val operator*(Val a, ValOrNumber b);
Val operator/(Val a, ValOrNumber b);
Val operator%(Val a, ValOrNumber b);
Val operator&(Val a, ValOrNumber b);
Val operator|(Val a, ValOrNumber b);
Val operator^(Val a, ValOrNumber b);
Val operator<<(Val a, ValOrNumber b);
Val operator>>(Val a, ValOrNumber b);
Val operator<(Val a, ValOrNumber b);
Val operator<=(Val a, ValOrNumber b);
Val operator>(Val a, ValOrNumber b);
Val operator>=(Val a, ValOrNumber b);
Val equal(Val a, ValOrNumber b);
Val notEqual(Val a, ValOrNumber b);
Val select(Val condition, Val ifTrue, ValOrNumber ifFalse);
/// For floats, these give `a` if either is NaN.
Val min(Val a, ValOrNumber b);
Val max(Val a, ValOrNumber b);

/// a * b + c. Floats may round only once, so it is for sums of products and Ingot's own approximations, and never for
/// a formula of the model's.
Val multiplyAdd(Val a, ValOrNumber b, ValOrNumber c);

/// Division of indices that are never negative, which is cheaper than the signed kind.
Val quotient(Val index, int64_t divisor);
Val remainder(Val index, int64_t divisor);

Val convert(Val x, DType dtype);
/// The same bits, or the same address, as elements of another type; a vector's lanes follow from its size.
Val reinterpret(Val x, DType dtype);
Val asUnsigned(Val x);
Val asSigned(Val x);
/// A number with the type and the lanes of `x`.
Val like(Val x, const ValOrNumber& number);

/// The builder's instruction, or else the expansion. By default, the result has the first operand's type.
Val intrinsic(Intrinsic op, const Vals& operands, std::optional<DType> result = {});

/// A scalar in every lane; a vector that already has `lanes` is left alone.
Val splat(Val x, int lanes);
/// Lanes first, first + step, ...; those beyond the end of `x` hold anything.
Val takeLanes(Val x, int first, int count = 1, int step = 1);
/// Scalars or vectors, end to end.
Val joinLanes(std::span<const Val> parts);

Val load(Val pointer, int lanes = 1, int alignment = 0);
void store(Val pointer, Val x, int alignment = 0);
/// Lane i is pointer[i * stride]. A stride of 0 gives a scalar.
Val loadStrided(Val pointer, int lanes, int64_t stride);
void storeStrided(Val pointer, Val x, int64_t stride);

/// for (i = 0; i < count; ++i), without a loop if `count` is 0 or 1.
void repeat(CodeBuilder& code, int64_t count, const std::function<void(Val)>& body);
Vals repeat(CodeBuilder& code, int64_t count, const Vals& carried, const std::function<Vals(Val, const Vals&)>& body);
/// Covers [0, count) with a loop over whole blocks and then one shorter block; `body` gets each one's start and size.
void forEachBlock(CodeBuilder& code, int64_t count, int64_t block, const std::function<void(Val, int64_t)>& body);
void when(Val condition, const std::function<void()>& body, const std::function<void()>& otherwise = {});

}  // namespace ingot
