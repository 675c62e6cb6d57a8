// Operators that move elements in a way that is known when compiling.
#include <algorithm>
#include <numeric>

#include "import/axes.h"
#include "import/decompose/padding.h"
#include "import/decompose/rearrange.h"
#include "import/onnx/arguments.h"
#include "import/onnx/bounds.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/lengths/rules.h"
#include "import/onnx/moving_slice.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/quantized.h"
#include "support/arithmetic.h"

namespace ingot::onnx {
namespace {

Operand moved(const Call& call, const std::function<Value(Value)>& move) {
  return rearrange(call.builder(), call.operand(0), move);
}

Results transpose(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Operand& x = call.operand(0);
  Dims permutation = wrapAxes(call.integers("perm"), x.value.rank());
  if (permutation.empty()) {
    permutation = axisRange(0, x.value.rank());
    std::ranges::reverse(permutation);
  }
  if (!x.dequantized) return builder.transpose(x.value, permutation);
  const auto apply = [&](Value part) { return part.rank() == 0 ? part : builder.transpose(part, permutation); };
  return dequantize(builder, {apply(x.dequantized->stored), apply(x.dequantized->scale), apply(x.dequantized->zero)});
}

Results concat(const Call& call) {
  GraphBuilder& builder = call.builder();
  Values parts = call.inputs();
  const auto matches = [&](const Operand& other) { return sameQuantization(builder, call.operand(0), other); };
  if (!std::ranges::all_of(call.operands(), matches)) {
    // PyTorch lets an empty list join a tensor of any rank.
    const auto isEmptyList = [](Value part) { return part.shape() == Shape{0}; };
    if (!std::ranges::all_of(parts, isEmptyList)) std::erase_if(parts, isEmptyList);
    return builder.concat(parts, call.axis(parts[0].rank()));
  }
  for (int i = 0; i < parts.size(); ++i) parts[i] = call.operand(i).dequantized->stored;
  return moved(call, [&](Value) { return builder.concat(parts, call.axis(parts[0].rank())); });
}

Dims splitExtents(const Call& call, int64_t extent) {
  Dims extents = call.integersFrom("split", 1).value_or(Dims());
  if (call.count("num_outputs", call.outputCount()) != call.outputCount()) {
    invalid("attribute 'num_outputs' is {}, but it has {} outputs", call.integer("num_outputs"), call.outputCount());
  }
  if (extents.empty()) {
    const int64_t chunk = ceilDiv(extent, call.outputCount());
    for (int i = 0; i < call.outputCount(); ++i) extents.push_back(std::clamp<int64_t>(extent - i * chunk, 0, chunk));
  }
  checkMagnitudes(extents, "the parts' extents", 0);
  if (extents.size() != call.outputCount() || std::reduce(extents.begin(), extents.end()) != extent) {
    invalid("cannot split an extent of {} into {} outputs as {}", extent, call.outputCount(), toString(extents));
  }
  return extents;
}

Results split(const Call& call) {
  const int axis = call.axis(call.input(0).rank(), 0);
  Operands parts;
  int64_t start = 0;
  for (const int64_t extent : splitExtents(call, call.input(0).shape()[axis])) {
    parts.push_back(moved(call, [&](Value x) { return call.builder().sliceAxis(x, axis, start, extent); }));
    start += extent;
  }
  return parts;
}

/// Without lengths, a loop whose slices grow is better unrolled.
bool mayGiveLength(const Call& call) {
  return !call.builder().isBody() || LengthBuilder(call.builder()).quantities().hasLengths();
}

std::vector<Bound> sliceBounds(const Call& call, std::string_view attribute, int index) {
  std::vector<Bound> bounds;
  if (call.hasInput(index) && call.input(index).type().elements() <= call.input(0).rank()) {
    for (int64_t i = 0; i < call.input(index).type().elements(); ++i) {
      std::optional<Bound> bound = traceBound(call.builder(), call.input(index), i);
      if (!bound && mayGiveLength(call)) bound = elementBound(call.builder(), call.input(index), i);
      bounds.push_back(bound ? *bound : Bound{{}, call.knownIntegers(index)[i]});
    }
    return bounds;
  }
  for (const int64_t value : call.integersFrom(attribute, index).value_or(Dims())) bounds.push_back({{}, value});
  return bounds;
}

Value fixedSlice(GraphBuilder& builder, Value x, int axis, int64_t start, int64_t end, int64_t step) {
  const int64_t extent = x.shape()[axis];
  if (extent == 0) return x;
  const auto wrap = [&](int64_t position) { return position < 0 ? position + extent : position; };
  const int64_t backwards = step < 0 ? 1 : 0;
  start = std::clamp<int64_t>(wrap(start), 0, extent - backwards);
  end = std::clamp(wrap(end), -backwards, extent - backwards);
  step = std::clamp(step, -extent, extent);
  const int64_t count = ceilDiv(backwards ? start - end : end - start, std::abs(step));
  return builder.sliceAxis(x, axis, start, std::max<int64_t>(count, 0), step);
}

Results slice(const Call& call) {
  const std::vector<Bound> starts = sliceBounds(call, "starts", 1);
  const std::vector<Bound> ends = sliceBounds(call, "ends", 2);
  const auto [axes, steps] = slicedAxes(call, starts.size(), ends.size());
  if (mayGiveLength(call) && !std::ranges::equal(starts, ends, {}, &Bound::base, &Bound::base))
    return varying::slice(call);
  return moved(call, [&](Value x) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if (starts[i].base != ends[i].base)
        unsupported("the extent of axis {} depends on the model's inputs (see --input-value)", axes[i]);
      x = starts[i].base ? movingSlice(call.builder(), x, axes[i], starts[i], ends[i], steps[i])
                         : fixedSlice(call.builder(), x, axes[i], starts[i].offset, ends[i].offset, steps[i]);
    }
    return x;
  });
}

/// For a value that is known only when the bundle runs.
Value padWithValue(GraphBuilder& builder, Value x, const Dims& before, const Dims& after, Value value) {
  const Value everywhere = filled(builder, x.shape(), Scalar::ofInteger(DType::Bool, 1));
  const Value inside = builder.pad(everywhere, before, after, Scalar::ofInteger(DType::Bool, 0));
  const Value padded = builder.pad(x, before, after, Scalar::ofInteger(x.dtype(), 0));
  return builder.map(ingot::select, inside, padded, builder.reshape(value, {}));
}

Operand padConstant(const Call& call, const Dims& before, const Dims& after) {
  GraphBuilder& builder = call.builder();
  const Operand& x = call.operand(0);
  const bool given = call.hasInput(2) && call.input(2).type().elements() > 0;
  const std::optional<Scalar> value =
      given ? knownUniform(builder, call.input(2)) : Scalar::ofReal(x.value.dtype(), call.real("value", 0));
  if (!value) return padWithValue(builder, x.value, before, after, call.input(2));

  const bool padsWithZeroPoint = value->bits() == 0 && x.dequantized && x.dequantized->isPerTensor();
  if (const auto zero = padsWithZeroPoint ? knownUniform(builder, x.dequantized->zero) : std::nullopt) {
    return moved(call, [&](Value stored) { return builder.pad(stored, before, after, *zero); });
  }
  return builder.pad(x.value, before, after, *value);
}

Results pad(const Call& call) {
  const int rank = call.input(0).rank();
  const Dims pads = call.integersFrom("pads", 1).value_or(Dims());
  const Dims axes = paddedAxes(call);
  if (pads.size() != 2 * axes.size()) invalid("the pads {} do not suit {} axes", toString(pads), axes.size());
  checkMagnitudes(pads, "the pads", -INT32_MAX);
  Dims before(rank, 0);
  Dims after(rank, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[axes.size() + i];
  }

  const std::string_view mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant") return padConstant(call, before, after);
  const Border border = mode == "reflect" ? Border::Reflect : mode == "edge" ? Border::Edge : Border::Wrap;
  return moved(call, [&](Value x) { return padWithBorder(call.builder(), x, before, after, border); });
}

Results centerCropPad(const Call& call) {
  const Value x = call.input(0);
  const Shape target = call.knownIntegers(1);
  const Dims axes = chosenAxes(call);
  if (target.size() != axes.size()) invalid("the shape {} does not suit {} axes", toString(target), axes.size());
  checkMagnitudes(target, "the shape", 0);
  Dims before(x.rank(), 0);
  Dims after(x.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = target[i] - x.shape()[axes[i]];
    before[axes[i]] = growth / 2;
    after[axes[i]] = growth - growth / 2;
  }
  return call.builder().pad(x, before, after, Scalar::ofInteger(x.dtype(), 0));
}

Results expand(const Call& call) {
  const Shape shape = broadcastShapes(call.input(0).shape(), call.knownIntegers(1));
  return moved(call, [&](Value x) { return call.builder().broadcast(x, shape); });
}

Results tileAxes(const Call& call) {
  return moved(call, [&](Value x) { return tile(call.builder(), x, call.knownIntegers(1)); });
}

template <auto Rearrangement>
Results blocks(const Call& call) {
  GraphBuilder& builder = call.builder();
  call.inputOfRank(0, 4);
  const auto order = call.choice("mode", {"DCR", "CRD"}) == "DCR" ? BlockOrder::PixelMajor : BlockOrder::ChannelMajor;
  return moved(call, [&](Value x) {
    return channelsFirst(builder, Rearrangement(builder, channelsLast(builder, x), call.count("blocksize"), order));
  });
}

constexpr Operator movementTable[] = {
    {"CenterCropPad", centerCropPad, "axes"},
    {"Concat", concat, "axis"},
    {"DepthToSpace", blocks<depthToSpace>, "blocksize mode"},
    {"Expand", expand},
    {"Pad", pad, "mode pads<11 value<11"},
    {"Slice", slice, "axes<10 ends<10 starts<10",
     "Bounds that are known only at run time give the result a length, unless they are a constant apart; they must "
     "then lie within the axis."},
    {"SpaceToDepth", blocks<spaceToDepth>, "blocksize mode>=28"},
    {"Split", split, "axis num_outputs>=18 split<13"},
    {"Tile", tileAxes},
    {"Transpose", transpose, "perm"},
};

}  // namespace

OperatorTable movementOperators() { return movementTable; }

}  // namespace ingot::onnx
