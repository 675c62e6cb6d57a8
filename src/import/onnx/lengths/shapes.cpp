// Operators that read a shape, or make a tensor from one.
#include <algorithm>
#include <cmath>

#include "import/axes.h"
#include "import/lengths/regroup.h"
#include "import/onnx/arguments.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/precision.h"

namespace ingot::onnx::varying {
namespace {

Shape capacitiesOf(const Extents& extents) {
  Shape shape;
  for (const Quantity extent : extents) shape.push_back(capacityOf(extent));
  return shape;
}

/// ONNX refuses a negative extent, which can only be that of a length for which the model is not made.
Extents neverNegative(Extents extents) {
  for (Quantity& extent : extents) {
    if (extent.most() < 0) invalid("an extent is {}", extent.most());
    if (extent.least() < 0) extent = compute([](const Expr& n) { return max(n, 0); }, extent);
  }
  return extents;
}

Results shape(const VaryingCall& call) {
  const Extents all = call.lengths.extentsOf(call.input(0));
  const auto [start, end] = reportedAxes(call);
  return call.lengths.tensorOf({all.begin() + start, all.begin() + end}, {DType::I64, {end - start}});
}

Results size(const VaryingCall& call) {
  return call.lengths.tensorOf({call.lengths.productOf(call.lengths.extentsOf(call.input(0)))}, {DType::I64, {}});
}

/// Equal factors cancel first, since one of them may be 0.
Quantity quotientOf(const LengthBuilder& lengths, Extents dividend, Extents divisor) {
  std::erase_if(divisor, [&](Quantity factor) {
    const auto same = std::ranges::find(dividend, factor);
    if (same == dividend.end()) return false;
    dividend.erase(same);
    return true;
  });
  return compute(std::divides(), lengths.productOf(dividend), lengths.productOf(divisor));
}

Results reshape(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  const Extents given = lengths.extentsOf(call.input(0));
  Extents wanted;
  for (const int64_t extent : call.integers("shape")) wanted.push_back(lengths.fixed(extent));
  if (!call.has("shape")) wanted = call.extentsFrom(1);
  if (!lengths.varies(call.input(0)) && std::ranges::all_of(wanted, &Quantity::isFixed)) return call.plain();

  for (size_t axis = 0; axis < std::min(wanted.size(), given.size()); ++axis) {
    if (wanted[axis].is(0) && !call.flag("allowzero")) wanted[axis] = given[axis];
  }
  if (const auto open = std::ranges::find(wanted, lengths.fixed(-1)); open != wanted.end()) {
    *open = lengths.fixed(1);
    *open = quotientOf(lengths, given, neverNegative(wanted));
  }
  wanted = neverNegative(wanted);
  if (std::ranges::all_of(wanted, &Quantity::isFixed) && elementCount(capacitiesOf(wanted)) > 1) {
    unsupported("it reshapes a tensor whose length varies to the fixed shape {}; export the model with a dynamic axis",
                toString(capacitiesOf(wanted)));
  }
  return call.moved([&](Value x) { return regroup(lengths, x, wanted, capacitiesOf(wanted)); });
}

Results squeeze(const VaryingCall& call) {
  const Value x = call.input(0);
  const Dims axes = wrapAxes(call.integersFrom("axes", 1).value_or(Dims()), x.rank());
  for (const int64_t axis : axes) {
    if (call.lengths.varies(x, axis)) unsupported("the length of axis {} varies, so it is not always 1", axis);
  }
  return call.plain();
}

Results constantOfShape(const VaryingCall& call) {
  const Extents extents = neverNegative(call.extentsFrom(0));
  const Value largest = constantIntegers(call.builder(), DType::I64, capacitiesOf(extents));
  return call.lengths.declare(call.plainWith(0, largest).operands[0].value, extents);
}

/// For an operator that takes only its first input's shape.
Results likeInput(const VaryingCall& call) {
  return call.lengths.declare(call.plain().operands[0].value, call.lengths.extentsOf(call.input(0)));
}

Results dropout(const VaryingCall& call) {
  Results results = call.plain();
  results.operands[1] =
      call.lengths.declare(call.lengths.stored(results.operands[1].value), call.lengths.extentsOf(call.input(0)));
  return results;
}

Results range(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  const auto scalar = [&](int index) {
    const std::optional<Extents> elements = lengths.contentsOf(call.input(index));
    return elements && elements->size() == 1 ? elements->front() : lengths.quantities().fixed(call.knownScalar(index));
  };
  const Quantity start = scalar(0);
  const Scalar delta = call.knownScalar(2);
  if (delta.real() == 0) invalid("its step is 0");
  const auto count = [&](const Expr& first, const Expr& limit) {
    if (isFloat(delta.dtype())) {
      // A quotient that is rounded down to a whole number would lose an element.
      int exponent = 0;
      const DType exact = std::abs(std::frexp(delta.real(), &exponent)) == 0.5 ? delta.dtype() : DType::F64;
      return max(ceil(cast(exact, limit - first) / delta.to(exact)), 0);
    }
    const int64_t step = delta.integer();
    return max((step > 0 ? limit - first + (step - 1) : first - limit - (step + 1)) / std::abs(step), 0);
  };
  const Value numbers = lengths.positionsUpTo(asExtent(compute(count, start, scalar(1))));
  const DType working = workingType(delta.dtype());
  return call.builder().map(
      [&](const Expr& i, const Expr& first) {
        return cast(delta.dtype(), cast(working, i) * delta.to(working) + cast(working, first));
      },
      numbers, lengths.valueOf(start));
}

Results expand(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  Extents wanted = neverNegative(call.extentsFrom(1));
  const int rank = std::max(call.input(0).rank(), static_cast<int>(wanted.size()));
  wanted.insert(wanted.begin(), rank - wanted.size(), lengths.fixed(1));
  return call.moved([&](Value x) {
    x = call.builder().reshape(x, joined(Shape(rank - x.rank(), 1), x.shape()));
    Extents result = lengths.extentsOf(x);
    Dims repeated;
    for (int axis = 0; axis < rank; ++axis) {
      if (wanted[axis].is(1) || wanted[axis] == result[axis]) continue;
      if (result[axis].is(1)) {
        result[axis] = wanted[axis];
        repeated.push_back(axis);
      } else if (result[axis].isFixed() || wanted[axis].isFixed()) {
        unsupported("along axis {}, a length that varies meets a fixed extent", axis);
      } else {
        x = lengths.failUnless(lengths.areEqual(result[axis], wanted[axis]), x);
      }
    }
    x = lengths.withExtents(call.builder().broadcast(x, capacitiesOf(result)), result);
    for (const int64_t axis : repeated) x = lengths.masked(x, axis);
    return x;
  });
}

Results tile(const VaryingCall& call) {
  const LengthBuilder& lengths = call.lengths;
  const Extents repeats = neverNegative(call.extentsFrom(1));
  if (std::ssize(repeats) != call.input(0).rank())
    invalid("its repeats do not suit {}", toString(call.input(0).type()));
  return call.moved([&](Value x) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (repeats[axis].is(1)) continue;
      Extents extents = lengths.extentsOf(x);
      Extents copies = extents;
      copies.insert(copies.begin() + axis, repeats[axis]);
      extents[axis] = lengths.productOf(std::span(copies).subspan(axis, 2));
      const Value all = call.builder().broadcast(insertAxis(call.builder(), x, axis), capacitiesOf(copies));
      x = regroup(lengths, lengths.masked(lengths.withExtents(all, copies), axis), extents, capacitiesOf(extents));
    }
    return x;
  });
}

constexpr LengthRule shapeRuleTable[] = {
    {"ConstantOfShape", constantOfShape},
    {"Dropout", dropout},
    {"Expand", expand},
    {"EyeLike RandomNormalLike RandomUniformLike", likeInput},
    {"Range", range},
    {"Reshape", reshape},
    {"Shape", shape},
    {"Size", size},
    {"Squeeze", squeeze},
    {"Tile", tile},
};

}  // namespace

std::span<const LengthRule> shapeRules() { return shapeRuleTable; }

}  // namespace ingot::onnx::varying
