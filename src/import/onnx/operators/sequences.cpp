// A sequence exists only while importing, as a list of tensors, so its length and the positions in it must be known.
#include "import/axes.h"
#include "import/onnx/bounds.h"
#include "import/onnx/operator_table.h"

namespace ingot::onnx {
namespace {

constexpr int64_t maxLength = 1 << 16;

Operand sequenceOf(Values tensors) {
  Operand operand;
  operand.sequence = std::move(tensors);
  return operand;
}

/// `last` is the greatest valid position, and the default.
int64_t positionIn(const Call& call, int index, int64_t last) {
  const int64_t size = std::ssize(call.sequence(0));
  const int64_t given = call.hasInput(index) ? call.knownInteger(index) : last;
  const int64_t position = given < 0 ? given + size : given;
  if (position < 0 || position > last) invalid("position {} is outside a sequence of {} tensors", given, size);
  return position;
}

Results empty(const Call&) { return sequenceOf({}); }
Results construct(const Call& call) { return sequenceOf(call.inputs()); }

Results length(const Call& call) {
  return call.builder().constant(Scalar::ofInteger(DType::I64, std::ssize(call.sequence(0))));
}

Results at(const Call& call) { return call.sequence(0)[positionIn(call, 1, std::ssize(call.sequence(0)) - 1)]; }

Results insert(const Call& call) {
  Values tensors = call.sequence(0);
  tensors.insert(tensors.begin() + positionIn(call, 2, std::ssize(tensors)), call.input(1));
  return sequenceOf(tensors);
}

Results erase(const Call& call) {
  Values tensors = call.sequence(0);
  tensors.erase(tensors.begin() + positionIn(call, 1, std::ssize(tensors) - 1));
  return sequenceOf(tensors);
}

Dims chunkExtents(const Call& call, int64_t extent) {
  if (call.hasInput(1) && call.input(1).rank() > 0) return call.knownIntegers(1);
  const int64_t chunk = call.hasInput(1) ? call.knownIntegers(1)[0] : 1;
  checkMagnitudes({chunk}, "the chunk's extent", 1);
  if (extent / chunk > maxLength) unsupported("the sequence would have more than {} tensors", maxLength);
  Dims extents(extent / chunk, chunk);
  if (extent % chunk != 0) extents.push_back(extent % chunk);
  return extents;
}

Results splitToSequence(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const int axis = call.axis(x.rank(), 0);
  const bool dropsAxis = !call.hasInput(1) && !call.flag("keepdims", true);
  Values parts;
  int64_t start = 0;
  for (const int64_t extent : chunkExtents(call, x.shape()[axis])) {
    const Value chunk = builder.sliceAxis(x, axis, start, extent);
    parts.push_back(dropsAxis ? builder.reshape(chunk, withoutAxis(x.shape(), axis)) : chunk);
    start += extent;
  }
  if (start != x.shape()[axis]) invalid("the parts add up to {}, not {}", start, x.shape()[axis]);
  return sequenceOf(parts);
}

Results concatFromSequence(const Call& call) {
  Values parts = call.sequence(0);
  if (parts.empty()) invalid("the sequence is empty");
  if (call.flag("new_axis")) {
    for (Value& x : parts) x = insertAxis(call.builder(), x, call.axis(x.rank() + 1));
  }
  return call.builder().concat(parts, call.axis(parts[0].rank()));
}

constexpr std::string_view limits = "The position must be known when compiling.";

constexpr Operator sequenceTable[] = {
    {"ConcatFromSequence", concatFromSequence, "axis new_axis"},
    {"SequenceAt", at, "", limits},
    {"SequenceConstruct", construct},
    {"SequenceEmpty", empty, "dtype"},
    {"SequenceErase", erase, "", limits},
    {"SequenceInsert", insert, "", limits},
    {"SequenceLength", length},
    {"SplitToSequence", splitToSequence, "axis keepdims"},
};

}  // namespace

OperatorTable sequenceOperators() { return sequenceTable; }

}  // namespace ingot::onnx
