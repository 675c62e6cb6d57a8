#include "import/onnx/heads.h"

#include <cmath>

#include "import/axes.h"
#include "import/lengths/length_builder.h"
#include "import/onnx/precision.h"
#include "support/error.h"

namespace ingot::onnx {
namespace {

/// a[batch, heads, M, K] times b[batch, groups, K, N], where the heads of a group share its matrix.
Value groupedProduct(GraphBuilder& builder, Value a, Value b) {
  LengthBuilder(builder).giveEqualRoom(a, 0, b, 0);
  const Shape& shape = a.shape();
  const int64_t groups = b.shape()[1];
  if (groups == 0 || shape[1] % groups != 0) invalid("{} heads cannot share {} key heads", shape[1], groups);
  const Value rows = builder.reshape(a, {shape[0], groups, shape[1] / groups * shape[2], shape[3]});
  return builder.reshape(builder.matmul(rows, b, {workingType(a.dtype())}), replaced(shape, 3, b.shape()[3]));
}

}  // namespace

Value splitHeads(GraphBuilder& builder, Value x, int64_t heads) {
  if (x.rank() == 4) return x;
  if (x.rank() != 3 || heads < 1 || x.shape()[2] % heads != 0) {
    invalid("{} cannot be split into {} heads", toString(x.type()), heads);
  }
  return moveAxis(builder, builder.reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads}), 2, 1);
}

Value joinHeads(GraphBuilder& builder, Value x) { return mergeAxes(builder, moveAxis(builder, x, 1, 2), 2, 4); }

Value attentionScores(GraphBuilder& builder, Value query, Value key, std::optional<double> scale) {
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(query.shape()[3])));
  return builder.map([&](Expr x) { return x * factor; }, groupedProduct(builder, query, moveAxis(builder, key, 2, 3)));
}

Value keepScores(GraphBuilder& builder, Value scores, Value allowed) {
  return builder.map([](Expr x, Expr kept) { return select(kept, x, Scalar::lowest(x.dtype())); }, scores, allowed);
}

Value capScores(GraphBuilder& builder, Value scores, double cap) {
  return cap > 0 ? builder.map([&](Expr x) { return tanh(x / cap) * cap; }, scores) : scores;
}

Value attend(GraphBuilder& builder, Value weights, Value value) {
  if (weights.rank() != 4) invalid("the mask makes the scores {}", toString(weights.type()));
  return builder.cast(groupedProduct(builder, weights, widen(builder, value)), value.dtype());
}

Value rotatePairs(GraphBuilder& builder, Value x, Value cosines, Value sines, bool interleaved) {
  const int64_t size = x.shape()[3];
  const int64_t half = cosines.shape().back();
  if (2 * half > size) invalid("it cannot rotate {} of a head's {} elements", 2 * half, size);
  cosines = insertAxis(builder, cosines, 1);
  sines = insertAxis(builder, sines, 1);
  LengthBuilder(builder).giveEqualRoom(x, cosines);
  LengthBuilder(builder).giveEqualRoom(x, sines);
  const Value first = builder.sliceAxis(x, 3, 0, half, interleaved ? 2 : 1);
  const Value second = builder.sliceAxis(x, 3, interleaved ? 1 : half, half, interleaved ? 2 : 1);
  const int pairAxis = interleaved ? 4 : 3;
  const auto rotate = [&](const auto& formula) {
    return insertAxis(builder, mapWide(builder, formula, first, second, cosines, sines), pairAxis);
  };
  const Value pairs = builder.concat({rotate([](Expr a, Expr b, Expr cos, Expr sin) { return a * cos - b * sin; }),
                                      rotate([](Expr a, Expr b, Expr cos, Expr sin) { return a * sin + b * cos; })},
                                     pairAxis);
  return builder.concat({mergeAxes(builder, pairs, 3, 5), builder.sliceAxis(x, 3, 2 * half, size - 2 * half)}, 3);
}

}  // namespace ingot::onnx
