#include <algorithm>

#include <fmt/format.h>

#include "codegen/c/builder.h"
#include "support/arithmetic.h"
#include "support/error.h"

namespace ingot::c {

const Builder::Lanes& Builder::lanesOf(Val x) const {
  ensure(x && x.builder == this, "a value is missing, or belongs to another function");
  return *static_cast<const Lanes*>(x.handle);
}

Builder::Lanes Builder::lanesOf(std::span<const Val> values) const {
  Lanes all;
  for (const Val x : values) std::ranges::copy(lanesOf(x), std::back_inserter(all));
  return all;
}

Val Builder::eachLane(DType result, const Vals& operands, const std::function<Term*(const Lanes&)>& lane) {
  const int count = std::ranges::max(operands, {}, &Val::lanes).lanes();
  Lanes lanes;
  for (int i = 0; i < count; ++i) {
    Lanes own;
    for (const Val x : operands) own.push_back(lanesOf(x)[x.lanes() == 1 ? 0 : i]);
    lanes.push_back(lane(own));
  }
  const bool isPointer = lanes[0]->isAddress;
  return wrap(std::move(lanes), {result, count, isPointer});
}

Val Builder::constant(std::span<const Scalar> lanes) {
  Lanes terms;
  for (const Scalar lane : lanes) terms.push_back(terms_.constant(lane));
  return wrap(std::move(terms), {lanes[0].dtype(), static_cast<int>(lanes.size())});
}

std::optional<int64_t> Builder::knownInteger(Val x) { return x.lanes() == 1 ? knownValue(*termOf(x)) : std::nullopt; }

Val Builder::binary(Binary op, Val a, Val b) {
  ensure(a.type == b.type && !a.type.pointer, "arithmetic on pointers, or on two types");
  return eachLane(a.dtype(), {a, b}, [&](const Lanes& x) { return terms_.binary(op, x[0], x[1]); });
}

Val Builder::compare(Comparison op, Val a, Val b) {
  return eachLane(DType::Bool, {a, b}, [&](const Lanes& x) { return terms_.compare(op, x[0], x[1]); });
}

Val Builder::select(Val condition, Val ifTrue, Val ifFalse) {
  return eachLane(ifTrue.dtype(), {condition, ifTrue, ifFalse},
                  [&](const Lanes& x) { return terms_.select(x[0], x[1], x[2]); });
}

Val Builder::convert(Val x, DType dtype) {
  return eachLane(dtype, {x}, [&](const Lanes& lane) { return terms_.convert(lane[0], dtype); });
}

Builder::Lanes Builder::regrouped(const Lanes& lanes, DType to) {
  const int fromBytes = sizeOf(lanes[0]->dtype);
  const int toBytes = sizeOf(to);
  const DType wide = unsignedIntegerOfSize(std::max(fromBytes, toBytes));
  const int parts = std::max(fromBytes, toBytes) / std::min(fromBytes, toBytes);
  const auto bitsOf = [&](size_t lane) { return terms_.bitcast(lanes[lane], unsignedIntegerOfSize(fromBytes)); };
  const auto placeOf = [&](size_t part) {
    const auto position = static_cast<int64_t>(target_.bigEndian ? parts - 1 - part : part);
    return terms_.constant(Scalar::ofInteger(wide, 8 * position * std::min(fromBytes, toBytes)));
  };
  Lanes result;
  for (size_t i = 0; i < lanes.size() * fromBytes / toBytes; ++i) {
    Term* bits = fromBytes > toBytes ? terms_.binary(Binary::ShiftRight, bitsOf(i / parts), placeOf(i % parts))
                                     : terms_.constant(Scalar::ofInteger(wide, 0));
    for (int part = 0; fromBytes < toBytes && part < parts; ++part) {
      Term* placed = terms_.binary(Binary::ShiftLeft, terms_.convert(bitsOf(i * parts + part), wide), placeOf(part));
      bits = terms_.binary(Binary::Or, bits, placed);
    }
    result.push_back(terms_.bitcast(terms_.convert(bits, unsignedIntegerOfSize(toBytes)), to));
  }
  return result;
}

Val Builder::reinterpret(Val x, ValType type) {
  if (x.type.pointer) return wrap({type.pointer ? termOf(x) : terms_.convert(termOf(x), type.element)}, type);
  if (type.pointer) return wrap({terms_.toAddress(termOf(x))}, type);
  if (x.dtype() == DType::Bool || type.element == DType::Bool) return convert(x, type.element);
  if (x.lanes() != type.lanes) return wrap(regrouped(lanesOf(x), type.element), type);
  return eachLane(type.element, {x}, [&](const Lanes& lane) { return terms_.bitcast(lane[0], type.element); });
}

Val Builder::shuffle(Val a, Val b, std::span<const int> picks) {
  const Lanes both = lanesOf(Vals{a, b});
  Lanes picked;
  for (const int pick : picks)
    picked.push_back(pick < 0 ? terms_.constant(Scalar::ofBits(a.dtype(), 0)) : both.at(pick));
  return wrap(std::move(picked), {a.dtype(), static_cast<int>(picks.size())});
}

Val Builder::offset(Val pointer, Val elements) {
  return wrap({terms_.offset(termOf(pointer), termOf(elements), sizeOf(pointer.dtype()))}, pointer.type);
}

Val Builder::load(Val pointer, int lanes, int alignment) {
  const DType dtype = pointer.dtype();
  Lanes loaded;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    Term* stored = terms_.load(terms_.offset(termOf(pointer), lane * sizeOf(dtype)),
                               dtype == DType::Bool ? DType::U8 : dtype, alignment == 0 || alignment >= sizeOf(dtype));
    loaded.push_back(terms_.convert(stored, dtype));
  }
  return wrap(std::move(loaded), {dtype, lanes});
}

void Builder::store(Val pointer, Val x, int alignment) {
  ensure(pointer.type.pointer && x.dtype() == pointer.dtype(), "a store needs a pointer to its type");
  const std::string helper = file_.helpers.store(x.dtype(), alignment == 0 || alignment >= sizeOf(x.dtype()));
  for (int64_t lane = 0; lane < x.lanes(); ++lane) {
    terms_.call({.operands = {terms_.offset(termOf(pointer), lane * sizeOf(x.dtype())), lanesOf(x)[lane]},
                 .text = helper + "({}, {})"});
  }
}

Val Builder::addressOf(const std::string& array, DType dtype) {
  return wrap({terms_.text("(uintptr_t)" + array, dtype, /*isAddress=*/true)}, pointerTo(dtype));
}

Val Builder::stackArray(DType dtype, int64_t elements) {
  const std::string name = fmt::format("local{}", locals_.size());
  const DType word = unsignedIntegerOfSize(std::max(sizeOf(dtype), sizeOf(target_.indexType)));
  locals_[name] = fmt::format("{} {}[{}]", cTypeOf(word), name,
                              std::max<int64_t>(ceilDiv(elements * sizeOf(dtype), sizeOf(word)), 1));
  return addressOf(name, dtype);
}

Val Builder::stackRecords(std::span<const Vals> records) {
  const std::string name = fmt::format("local{}", locals_.size());
  std::string fields;
  for (size_t j = 0; j < records[0].size(); ++j) {
    const Val field = records[0][j];
    fields += fmt::format(" {}field{};", field.type.pointer ? "void *" : cTypeOf(field.dtype()) + " ", j);
    for (size_t i = 0; i < records.size(); ++i) {
      terms_.call({.operands = {termOf(records[i][j])},
                   .castsOperands = true,
                   .text = fmt::format("{}[{}].field{} = {}{{}}", name, i, j, field.type.pointer ? "(void *)" : "")});
    }
  }
  locals_[name] = fmt::format("struct {{{} }} {}[{}]", fields, name, records.size());
  file_.dependsOnWidths = true;
  return addressOf(name, DType::U8);
}

Val Builder::constantArray(const Tensor& contents) {
  return addressOf(file_.addArray(contents) + ".values", contents.dtype());
}

Val Builder::instruction(Intrinsic op, DType result, const Vals& operands) {
  const auto through = [&](const std::string& helper, const Vals& arguments) {
    return eachLane(result, arguments, [&](const Lanes& x) { return terms_.helper(helper, result, x); });
  };
  const auto onHalves = [&](const char* name) {
    return eachLane(result, operands, [&](Lanes x) {
      for (Term*& word : x) word = terms_.bitcast(word, DType::U32);
      return terms_.bitcast(terms_.helper(file_.helpers.onHalves(name), DType::U32, x), result);
    });
  };
  const bool folds = std::ranges::all_of(operands, [&](Val x) { return knownInteger(x).has_value(); });
  if (folds) return {};
  switch (op) {
    case Intrinsic::Min:
    case Intrinsic::Max:
      return isInteger(result) ? through(file_.helpers.extreme(result, op == Intrinsic::Max), operands) : Val{};
    case Intrinsic::MultiplyAdd: return through(file_.helpers.multiplyAdd(result), operands);
    case Intrinsic::SaturatingCast: return convert(operands[0], result);
    case Intrinsic::Clamp:
      for (const DType narrow : {DType::I8, DType::U8, DType::I16, DType::U16}) {
        const bool isRange = knownInteger(operands[1]) == Scalar::lowest(narrow).integer() &&
                             knownInteger(operands[2]) == Scalar::highest(narrow).integer();
        if (isRange && result == DType::I32) return through(file_.helpers.saturate(narrow), {operands[0]});
      }
      return {};
    case Intrinsic::DualMultiplyAdd: return onHalves("smlad");
    case Intrinsic::SignedEvenBytes: return onHalves("sxtb16");
    case Intrinsic::UnsignedEvenBytes: return onHalves("uxtb16");
    case Intrinsic::AddHalves: return onHalves("sadd16");
    case Intrinsic::SubtractHalves: return onHalves("ssub16");
    default: return {};
  }
}

}  // namespace ingot::c
