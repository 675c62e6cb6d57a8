#include "import/lengths/length_builder.h"

#include <algorithm>

#include "graph/lengths.h"
#include "import/axes.h"
#include "support/error.h"

namespace ingot {
namespace {

LengthTracker& trackerOf(GraphBuilder& builder) {
  ensure(builder.interceptor(), "the builder does not track lengths");
  return static_cast<LengthTracker&>(*builder.interceptor());
}

}  // namespace

LengthBuilder::LengthBuilder(GraphBuilder& builder) : builder_(builder), tracker_(trackerOf(builder)) {}

Extents LengthBuilder::extentsOf(Value x) const {
  Extents extents;
  for (int axis = 0; axis < x.rank(); ++axis) extents.push_back(extentOf(x, axis));
  return extents;
}

Quantity LengthBuilder::extentOf(Value x, int64_t axis) const {
  if (varies(x)) return tracker_.extents.at(x)[axis];
  const int64_t extent = x.shape()[axis];
  return extent > INT32_MAX ? quantities().fixed(Scalar::ofInteger(DType::I64, extent)) : fixed(extent);
}

Quantity LengthBuilder::productOf(std::span<const Quantity> extents) const {
  Quantity product = fixed(1);
  for (const Quantity extent : extents) {
    if (extent.most() > farthestExtent / std::max<int64_t>(product.most(), 1)) {
      overLimit("with run-time lengths, a tensor may have {} elements", farthestExtent);
    }
    product = product.is(1) ? extent : compute(std::multiplies(), product, extent);
  }
  return product;
}

std::optional<std::vector<Quantity>> LengthBuilder::contentsOf(Value x) const {
  if (followsLengths(x)) return tracker_.contents.at(x);
  const std::optional<Tensor> known = x.type().elements() <= longestList ? builder_.evaluate(x) : std::nullopt;
  if (!known) return std::nullopt;
  std::vector<Quantity> elements;
  for (int64_t i = 0; i < known->elements(); ++i) elements.push_back(quantities().fixed(known->at(i)));
  return elements;
}

Value LengthBuilder::tensorOf(const std::vector<Quantity>& elements, const TensorType& type) const {
  if (std::ranges::all_of(elements, &Quantity::isFixed)) {
    return builder_.constant(Tensor::generate(type, [&](int64_t i) { return elements[i].fixedValue(); }));
  }
  std::vector<Quantity> converted;
  Values parts;
  for (const Quantity element : elements) {
    converted.push_back(compute([&](const Expr& x) { return cast(type.dtype, x); }, element));
    parts.push_back(builder_.reshape(valueOf(converted.back()), {1}));
  }
  const Value list = tracker_.addUntracked(builder_, op::Reshape{type.shape}, {builder_.concat(parts, 0)}).result();
  tracker_.contents.emplace(list, std::move(converted));
  return list;
}

Value LengthBuilder::valueOf(Quantity quantity) const {
  if (quantity.isFixed()) return builder_.constant(quantity.fixedValue());
  auto [formula, lengths] = quantities().formulaOf(quantity);
  return formula.op() == ScalarOp::Argument ? lengths[0]
                                            : tracker_.addUntracked(builder_, op::Map{formula}, lengths).result();
}

Quantity LengthBuilder::lengthOf(Value count, LengthRange range) const {
  if (const auto known = contentsOf(count)) return known->front();
  return quantities().addLength(builder_.reshape(count, {}), range);
}

const Node& LengthBuilder::addWithExtents(Op op, Values operands, const Extents& extents) const {
  const Node& node = tracker_.addUntracked(builder_, std::move(op), std::move(operands));
  for (const Value result : node.allResults()) noteExtents(result, extents);
  return node;
}

void LengthBuilder::noteExtents(Value fresh, const Extents& extents) const {
  ensure(std::ssize(extents) == fresh.rank(), "each axis has an extent");
  const bool isWhole = std::ranges::equal(extents, fresh.shape(), &Quantity::is);
  if (!isWhole) tracker_.extents.emplace(fresh, extents);
}

Value LengthBuilder::withExtents(Value x, const Extents& extents) const {
  return extents == extentsOf(x) ? x : addWithExtents(op::Reshape{x.shape()}, {x}, extents).result();
}

Value LengthBuilder::withExtent(Value x, int axis, Quantity extent) const {
  Extents extents = extentsOf(x);
  extents[axis] = extent;
  return withExtents(x, extents);
}

Value LengthBuilder::declare(Value x, const Extents& extents) const {
  Shape shape;
  for (const Quantity extent : extents) shape.push_back(capacityOf(extent));
  return masked(withExtents(resized(x, shape), extents));
}

Value LengthBuilder::fitted(Value x) const {
  const Extents extents = extentsOf(x);
  return std::ranges::equal(extents, x.shape(), {}, capacityOf) ? x : declare(stored(x), extents);
}

Value LengthBuilder::resized(Value x, const Shape& shape) const {
  Dims growth = shape;
  for (int axis = 0; axis < x.rank(); ++axis) growth[axis] -= x.shape()[axis];
  return builder_.pad(x, Dims(x.rank(), 0), growth, Scalar::ofInteger(x.dtype(), 0));
}

Value LengthBuilder::masked(Value x, int64_t axis, std::optional<Scalar> fill) const {
  if (!varies(x, axis)) return x;
  return addWithExtents(op::Mask{static_cast<int>(axis), fill}, {x, valueOf(extentOf(x, axis))}, extentsOf(x)).result();
}

Value LengthBuilder::masked(Value x, std::optional<Scalar> fill) const {
  for (int axis = 0; axis < x.rank(); ++axis) x = masked(x, axis, fill);
  return x;
}

Value LengthBuilder::stored(Value x, int axis, std::optional<Scalar> fill) const {
  return varies(x, axis) ? withExtent(masked(x, axis, fill), axis, fixed(x.shape()[axis])) : x;
}

Value LengthBuilder::stored(Value x, std::optional<Scalar> fill) const {
  return varies(x) ? tracker_.addUntracked(builder_, op::Reshape{x.shape()}, {masked(x, fill)}).result() : x;
}

Value LengthBuilder::failUnless(Value holds, Value x) const {
  int axis = 0;
  while (axis < x.rank() && !varies(x, axis)) ++axis;
  ensure(axis < x.rank(), "a check needs an axis that varies");
  const Value length = ingot::failUnless(builder_, holds, valueOf(extentOf(x, axis)));
  return addWithExtents(op::Mask{axis}, {x, length}, extentsOf(x)).result();
}

Value LengthBuilder::areEqual(Quantity a, Quantity b) const { return builder_.map(equal, valueOf(a), valueOf(b)); }

std::optional<Quantity> LengthBuilder::agree(const Axes& axes) const {
  std::optional<Quantity> common;
  for (const auto& [x, axis] : axes) {
    if (varies(*x, axis) && (!common || extentOf(*x, axis).most() < common->most())) common = extentOf(*x, axis);
  }
  for (const auto& [x, axis] : axes) {
    if (!varies(*x, axis) || extentOf(*x, axis) == common) continue;
    *x = failUnless(areEqual(extentOf(*x, axis), *common), *x);
    Extents extents = extentsOf(*x);
    extents[axis] = *common;
    const Shape shape = replaced(x->shape(), axis, std::min(capacityOf(*common), x->shape()[axis]));
    *x = addWithExtents(op::Slice{Dims(x->rank(), 0), Dims(x->rank(), 1), shape}, {*x}, extents).result();
  }
  return common;
}

void LengthBuilder::giveEqualRoom(Value& a, int axisOfA, Value& b, int axisOfB) const {
  const auto hasLength = [&](Value x, int axis) { return axis >= 0 && axis < x.rank() && varies(x, axis); };
  if (!hasLength(a, axisOfA) || !hasLength(b, axisOfB) || a.shape()[axisOfA] == b.shape()[axisOfB]) return;
  a = fitted(a);
  b = fitted(b);
  agree({{&a, axisOfA}, {&b, axisOfB}});
}

void LengthBuilder::giveEqualRoom(Value& a, Value& b) const {
  for (int axis = 0; axis < a.rank(); ++axis) giveEqualRoom(a, axis, b, axis + b.rank() - a.rank());
}

Value LengthBuilder::take(Value x, int axis, Quantity count, const std::vector<Quantity>& arguments,
                          const std::function<Expr(std::span<const Expr>)>& source) const {
  Values operands{builder_.iota({DType::I32, {capacityOf(count)}}, 0)};
  for (const Quantity argument : arguments) operands.push_back(valueOf(argument));
  const Value rows =
      builder_.mapAll(operands, [&](std::span<const Expr> at) { return clamp(source(at), 0, x.shape()[axis] - 1); });
  return masked(withExtent(builder_.gather(stored(x, axis), rows, axis), axis, count), axis);
}

Value LengthBuilder::positionsUpTo(Quantity count) const {
  return declare(builder_.iota({DType::I32, {capacityOf(count)}}, 0), {count});
}

LengthBuilder::Values LengthBuilder::loop(Quantity trips, Values carried, const GraphBuilder::LoopBody& body) const {
  if (trips.isFixed()) return builder_.loop(trips.most(), false, std::move(carried), body);
  const size_t firstCollected = carried.size();
  const Value count = valueOf(trips);
  carried.insert(carried.begin(), builder_.map([](const Expr& n) { return n > 0; }, count));
  Values results =
      builder_.loop(capacityOf(trips), true, carried, [&](GraphBuilder& inner, Value trip, const Values& state) {
        Values next = body(inner, trip, {state.begin() + 1, state.end()});
        next.insert(next.begin(), inner.map([](const Expr& t, const Expr& n) { return t + 1 < n; }, trip, count));
        return next;
      });
  results.erase(results.begin());
  for (Value& rows : std::span(results).subspan(firstCollected)) rows = withExtent(rows, 0, trips);
  return results;
}

}  // namespace ingot
