#include "kernels/val.h"

#include <algorithm>
#include <numeric>

#include "kernels/lanes.h"
#include "kernels/scalar/expansions.h"
#include "support/error.h"

namespace ingot {
namespace {

std::pair<Val, Val> matched(Val a, const ValOrNumber& number) {
  const Val b = number.beside(a);
  const int lanes = std::max(a.lanes(), b.lanes());
  return {splat(a, lanes), splat(b, lanes)};
}

Val binary(Binary op, Val left, const ValOrNumber& right) {
  const auto [a, b] = matched(left, right);
  return a.builder->binary(op, a, b);
}

Val compare(Comparison op, Val left, const ValOrNumber& right) {
  const auto [a, b] = matched(left, right);
  return a.builder->compare(op, a, b);
}

Val unsignedBinary(Binary op, Val index, int64_t divisor) {
  return reinterpret(binary(op, asUnsigned(index), divisor), index.dtype());
}

}  // namespace

Val constant(CodeBuilder& code, Scalar value, int lanes) { return code.constant(std::vector(lanes, value)); }

Val indexConstant(CodeBuilder& code, int64_t value) {
  return constant(code, Scalar::ofInteger(code.target().indexType, value));
}

Val ValOrNumber::beside(Val other) const {
  if (value_) return value_;
  return constant(*other.builder, number_.to(other.type.pointer ? other.builder->target().indexType : other.dtype()));
}

Val operator+(Val a, ValOrNumber b) {
  return a.type.pointer ? a.builder->offset(a, b.beside(a)) : binary(Binary::Add, a, b);
}

Val operator-(Val a, ValOrNumber b) {
  return a.type.pointer ? a + (indexConstant(*a.builder, 0) - b) : binary(Binary::Sub, a, b);
}

Val operator*(Val a, ValOrNumber b) { return binary(Binary::Mul, a, b); }
Val operator/(Val a, ValOrNumber b) { return binary(Binary::Div, a, b); }
Val operator%(Val a, ValOrNumber b) { return binary(Binary::Rem, a, b); }
Val operator&(Val a, ValOrNumber b) { return binary(Binary::And, a, b); }
Val operator|(Val a, ValOrNumber b) { return binary(Binary::Or, a, b); }
Val operator^(Val a, ValOrNumber b) { return binary(Binary::Xor, a, b); }
Val operator<<(Val a, ValOrNumber b) { return binary(Binary::ShiftLeft, a, b); }
Val operator>>(Val a, ValOrNumber b) { return binary(Binary::ShiftRight, a, b); }
Val operator<(Val a, ValOrNumber b) { return compare(Comparison::Less, a, b); }
Val operator<=(Val a, ValOrNumber b) { return compare(Comparison::LessOrEqual, a, b); }
Val operator>(Val a, ValOrNumber b) { return b.beside(a) < a; }
Val operator>=(Val a, ValOrNumber b) { return b.beside(a) <= a; }
Val equal(Val a, ValOrNumber b) { return compare(Comparison::Equal, a, b); }
Val notEqual(Val a, ValOrNumber b) { return compare(Comparison::NotEqual, a, b); }

Val select(Val condition, Val ifTrue, ValOrNumber ifFalse) {
  const auto [a, b] = matched(ifTrue, ifFalse);
  const int lanes = std::max(condition.lanes(), a.lanes());
  return a.builder->select(condition, splat(a, lanes), splat(b, lanes));
}

Val min(Val a, ValOrNumber b) { return select(a > b, b.beside(a), a); }
Val max(Val a, ValOrNumber b) { return select(a < b, b.beside(a), a); }

Val multiplyAdd(Val a, ValOrNumber b, ValOrNumber c) {
  if (!isFloat(a.dtype())) return c.beside(a) + a * b;
  return intrinsic(Intrinsic::MultiplyAdd, splatAll({a, b.beside(a), c.beside(a)}));
}

Val quotient(Val index, int64_t divisor) { return unsignedBinary(Binary::Div, index, divisor); }
Val remainder(Val index, int64_t divisor) { return unsignedBinary(Binary::Rem, index, divisor); }

Val convert(Val x, DType dtype) { return x.dtype() == dtype ? x : x.builder->convert(x, dtype); }

Val reinterpret(Val x, DType dtype) {
  const int lanes = x.type.pointer ? 1 : x.lanes() * sizeOf(x.dtype()) / sizeOf(dtype);
  return x.builder->reinterpret(x, {dtype, lanes, x.type.pointer});
}

Val asUnsigned(Val x) { return reinterpret(x, unsignedIntegerOfSize(sizeOf(x.dtype()))); }
Val asSigned(Val x) { return reinterpret(x, signedIntegerOfSize(sizeOf(x.dtype()))); }
Val like(Val x, const ValOrNumber& number) { return splat(number.beside(x), x.lanes()); }

Val intrinsic(Intrinsic op, const Vals& operands, std::optional<DType> result) {
  const DType dtype = result.value_or(operands.front().dtype());
  const Val native = operands.front().builder->instruction(op, dtype, operands);
  return native ? native : expand(op, dtype, operands);
}

Val splat(Val x, int lanes) {
  if (x.lanes() == lanes) return x;
  ensure(x.lanes() == 1, "vectors of different lengths meet");
  return takeLanes(x, 0, lanes, 0);
}

Val takeLanes(Val x, int first, int count, int step) {
  if (first == 0 && count == x.lanes() && step == 1) return x;
  std::vector<int> picks;
  for (int i = 0, lane = first; i < count; ++i, lane += step) picks.push_back(lane < x.lanes() ? lane : -1);
  return x.builder->shuffle(x, x, picks);
}

Val joinLanes(std::span<const Val> parts) {
  if (parts.size() == 1) return parts.front();
  const Val low = joinLanes(parts.first((parts.size() + 1) / 2));
  const Val high = joinLanes(parts.last(parts.size() / 2));
  std::vector<int> picks(low.lanes() + high.lanes());
  std::iota(picks.begin(), picks.end(), 0);
  return low.builder->shuffle(low, high, picks);
}

Val load(Val pointer, int lanes, int alignment) { return pointer.builder->load(pointer, lanes, alignment); }
void store(Val pointer, Val x, int alignment) { pointer.builder->store(pointer, x, alignment); }

Val loadStrided(Val pointer, int lanes, int64_t stride) {
  if (stride == 0) return load(pointer);
  if (stride == 1) return load(pointer, lanes);
  Vals elements;
  for (int lane = 0; lane < lanes; ++lane) elements.push_back(load(pointer + lane * stride));
  return joinLanes(elements);
}

void storeStrided(Val pointer, Val x, int64_t stride) {
  if (stride == 1) return store(pointer, x);
  for (int lane = 0; lane < x.lanes(); ++lane) store(pointer + lane * stride, takeLanes(x, lane));
}

Vals repeat(CodeBuilder& code, int64_t count, const Vals& carried, const std::function<Vals(Val, const Vals&)>& body) {
  if (count <= 0) return carried;
  if (count == 1) return body(indexConstant(code, 0), carried);
  const DType index = code.target().indexType;
  if (count > Scalar::highest(index).integer())
    unsupported("a layer needs a loop of {} trips, which the target's {} cannot count", count, nameOf(index));
  return code.loop(indexConstant(code, 0), indexConstant(code, count), 1, carried, body);
}

void repeat(CodeBuilder& code, int64_t count, const std::function<void(Val)>& body) {
  repeat(code, count, {}, [&](Val i, const Vals&) {
    body(i);
    return Vals{};
  });
}

void forEachBlock(CodeBuilder& code, int64_t count, int64_t block, const std::function<void(Val, int64_t)>& body) {
  repeat(code, count / block, [&](Val i) { body(i * block, block); });
  if (const int64_t rest = count % block) body(indexConstant(code, count - rest), rest);
}

void when(Val condition, const std::function<void()>& body, const std::function<void()>& otherwise) {
  const auto side = [](const std::function<void()>& work) {
    return [&work] {
      if (work) work();
      return Vals{};
    };
  };
  condition.builder->branch(condition, side(body), side(otherwise));
}

}  // namespace ingot
