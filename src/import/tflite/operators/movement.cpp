// Operators that rearrange, join, split or pad tensors.
#include <algorithm>
#include <numeric>

#include "import/axes.h"
#include "import/decompose/padding.h"
#include "import/decompose/rearrange.h"
#include "import/tflite/operator_table.h"
#include "import/tflite/operators/layers.h"
#include "import/tflite/tables.h"

namespace ingot::tflite {
namespace {

Results transpose(Operation& op) {
  const Value x = op.input(0);
  Dims permutation = op.integers(1, x.rank());
  for (int64_t& axis : permutation) axis = wrapAxis(axis, x.rank());
  return op.builder.transpose(x, permutation);
}

Results reverse(Operation& op) {
  Value x = op.input(0);
  for (const int64_t axis : op.integers(1)) x = reverseAxis(op.builder, x, wrapAxis(axis, x.rank()));
  return x;
}

Results repeat(Operation& op) { return tile(op.builder, op.input(0), op.integers(1)); }

/// The parts of a concatenation may each have their own scale.
Value onOutputScale(const Operation& op, int index) {
  const Encoding& input = op.encoding(index);
  const Encoding& output = op.outputEncoding();
  if (!input.quantized() || !output.quantized() ||
      (input.scales == output.scales && input.zeroPoints == output.zeroPoints)) {
    return op.input(index);
  }
  const float scale = input.scale() * (1 / output.scale());
  const float offset = static_cast<float>(-input.zeroPoint()) * scale;
  return mapStored(op.builder, op.input(index), [&](const Expr& x) {
    return saturate(roundToInteger(cast(DType::F32, x) * scale + offset), output.range());
  });
}

Results concatenate(Operation& op) {
  const auto& options = op.options<schema::ConcatenationOptions>();
  const int rank = op.input(0).rank();
  Values parts;
  for (int i = 0; i < op.inputCount(); ++i) {
    const Value part = onOutputScale(op, i);
    parts.push_back(rank == 0 ? op.builder.reshape(part, {1}) : part);
  }
  if (options.activation() != schema::Activation::None) unsupported("a fused activation is not supported");
  return op.builder.concat(parts, wrapAxis(options.axis(), std::max(rank, 1)));
}

Results pack(Operation& op) {
  Values parts = op.inputs();
  const Shape shape = parts[0].shape();
  const int axis = wrapAxis(op.options<schema::PackOptions>().axis(), parts[0].rank() + 1);
  for (Value& part : parts) {
    if (part.shape() != shape) invalid("the shapes {} and {} differ", toString(shape), toString(part.shape()));
    part = op.builder.reshape(part, withAxis(shape, axis));
  }
  return op.builder.concat(parts, axis);
}

Values splitInto(GraphBuilder& builder, Value x, int axis, const Dims& extents) {
  if (std::accumulate(extents.begin(), extents.end(), int64_t{0}) != x.shape()[axis]) {
    invalid("axis {} of {} does not split into {}", axis, toString(x.type()), toString(extents));
  }
  Values parts;
  for (int64_t start = 0; const int64_t extent : extents) {
    parts.push_back(builder.sliceAxis(x, axis, start, extent));
    start += extent;
  }
  return parts;
}

Results unpack(Operation& op) {
  const Value x = op.input(0);
  const int axis = wrapAxis(op.options<schema::UnpackOptions>().axis(), x.rank());
  Values parts = splitInto(op.builder, x, axis, Dims(op.outputCount(), 1));
  for (Value& part : parts) part = op.builder.reshape(part, withoutAxis(x.shape(), axis));
  return parts;
}

Results splitEvenly(Operation& op) {
  const Value x = op.input(1);
  const int axis = wrapAxis(op.integer(0), x.rank());
  return splitInto(op.builder, x, axis, Dims(op.outputCount(), x.shape()[axis] / std::max(op.outputCount(), 1)));
}

Results splitBySizes(Operation& op) {
  const Value x = op.input(0);
  const int axis = wrapAxis(op.integer(2), x.rank());
  Dims extents = op.integers(1);
  if (const auto open = std::ranges::find(extents, -1); open != extents.end()) {
    *open = x.shape()[axis] - std::accumulate(extents.begin(), extents.end(), int64_t{1});
  }
  return splitInto(op.builder, x, axis, extents);
}

struct Margins {
  Dims before;
  Dims after;
};

/// The input has a pair for each of `count` axes from `first` on; the other axes of input 0 get none.
Margins readMargins(const Operation& op, int input, int first, int count) {
  Margins margins{Dims(op.input(0).rank(), 0), Dims(op.input(0).rank(), 0)};
  const Dims pairs = op.integers(input, 2 * count);
  if (std::ranges::any_of(pairs, [](int64_t amount) { return amount < 0; }))
    invalid("{} has a negative amount", toString(pairs));
  for (int i = 0; i < count; ++i) {
    margins.before[first + i] = pairs[2 * i];
    margins.after[first + i] = pairs[2 * i + 1];
  }
  return margins;
}

Results pad(Operation& op) {
  GraphBuilder& builder = op.builder;
  const Value x = op.input(0);
  const auto [before, after] = readMargins(op, 1, 0, x.rank());
  if (!op.has(2)) return builder.pad(x, before, after, op.outputEncoding().zero());
  const Value filler = op.scalarInput(2);
  if (const std::optional<Tensor> known = builder.evaluate(filler)) return builder.pad(x, before, after, known->at(0));

  Value padded = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const auto border = [&](int64_t extent) {
      return builder.broadcast(filler, replaced(padded.shape(), axis, extent));
    };
    padded = builder.concat({border(before[axis]), padded, border(after[axis])}, axis);
  }
  return padded;
}

Results mirrorPad(Operation& op) {
  const auto [before, after] = readMargins(op, 1, 0, op.input(0).rank());
  const schema::Mirror mode = op.options<schema::MirrorPadOptions>().mode();
  if (mode < schema::Mirror::MIN || mode > schema::Mirror::MAX)
    unsupported("mode {} is not supported", static_cast<int>(mode));
  const Border border = mode == schema::Mirror::Symmetric ? Border::Symmetric : Border::Reflect;
  return padWithBorder(op.builder, op.input(0), before, after, border);
}

Results depthIntoSpace(Operation& op) {
  return depthToSpace(op.builder, op.input(0), op.options<schema::DepthToSpaceOptions>().block());
}

Results spaceIntoDepth(Operation& op) {
  return spaceToDepth(op.builder, op.input(0), op.options<schema::SpaceToDepthOptions>().block());
}

Dims readBlock(const Operation& op) {
  Dims block = op.integers(1);
  if (std::ssize(block) >= op.input(0).rank() || elementCount(block) == 0) {
    invalid("a block of {} does not suit {}", toString(block), toString(op.input(0).type()));
  }
  return block;
}

/// From [N, outer, block, outer, block, ..., rest] to [block, block, ..., N, outer, outer, ..., rest].
Dims blocksFirst(int blockAxes) {
  Dims permutation;
  for (int i = 0; i < blockAxes; ++i) permutation.push_back(2 * i + 2);
  permutation.push_back(0);
  for (int i = 0; i <= blockAxes; ++i) permutation.push_back(2 * i + 1);
  return permutation;
}

int64_t restAfter(const Shape& shape, int blockAxes) { return elementCount(partFrom(shape, 1 + blockAxes)); }

Results spaceToBatch(Operation& op) {
  const Dims block = readBlock(op);
  const int count = static_cast<int>(block.size());
  const auto [before, after] = readMargins(op, 2, 1, count);
  const Value padded = op.builder.pad(op.input(0), before, after, op.outputEncoding().zero());
  Shape shape = padded.shape();
  Shape split{shape[0]};
  for (int i = 0; i < count; ++i) {
    if (shape[i + 1] % block[i] != 0)
      invalid("{} does not divide into blocks of {}", toString(padded.type()), toString(block));
    shape[i + 1] /= block[i];
    split.insert(split.end(), {shape[i + 1], block[i]});
  }
  split.push_back(restAfter(shape, count));
  shape[0] = elementCount({shape[0], elementCount(block)});
  return op.builder.reshape(op.builder.transpose(op.builder.reshape(padded, split), blocksFirst(count)), shape);
}

Results batchToSpace(Operation& op) {
  const Dims block = readBlock(op);
  const int count = static_cast<int>(block.size());
  auto [before, after] = readMargins(op, 2, 1, count);
  if (const Value dilated = unwrapDilatedConvolution(op)) return dilated;

  Shape shape = op.input(0).shape();
  if (shape[0] % elementCount(block) != 0)
    invalid("a batch of {} is not made of blocks of {}", shape[0], toString(block));
  shape[0] /= elementCount(block);
  Shape split = block;
  split.insert(split.end(), shape.begin(), shape.begin() + 1 + count);
  split.push_back(restAfter(shape, count));
  const Value interleaved =
      op.builder.transpose(op.builder.reshape(op.input(0), split), invertPermutation(blocksFirst(count)));
  for (int axis = 1; axis <= count; ++axis) {
    shape[axis] = elementCount({shape[axis], block[axis - 1]});
    before[axis] = -before[axis];
    after[axis] = -after[axis];
  }
  return op.builder.pad(op.builder.reshape(interleaved, shape), before, after, op.outputEncoding().zero());
}

}  // namespace

OperatorFamily movementOperators() {
  return {"Rearranging and padding",
          {{"BATCH_TO_SPACE_ND", batchToSpace},
           {"CONCATENATION", concatenate, "No fused activation."},
           {"DEPTH_TO_SPACE", depthIntoSpace},
           {"MIRROR_PAD", mirrorPad},
           {"PACK", pack},
           {"PAD", pad},
           {"PADV2", pad},
           {"REVERSE_V2", reverse},
           {"SPACE_TO_BATCH_ND", spaceToBatch},
           {"SPACE_TO_DEPTH", spaceIntoDepth},
           {"SPLIT", splitEvenly},
           {"SPLIT_V", splitBySizes},
           {"TILE", repeat},
           {"TRANSPOSE", transpose},
           {"UNPACK", unpack}}};
}

}  // namespace ingot::tflite
