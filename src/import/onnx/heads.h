// What the attention operators share. They work on tensors of [batch, heads, sequence, size].
#pragma once

#include "graph/builder.h"

namespace ingot::onnx {

/// From [batch, sequence, heads * size]. A tensor of rank 4 is split already.
Value splitHeads(GraphBuilder& builder, Value x, int64_t heads);
Value joinHeads(GraphBuilder& builder, Value x);

/// [batch, heads, queries, keys], in the working type. Several heads may share one of `key`'s.
Value attentionScores(GraphBuilder& builder, Value query, Value key, std::optional<double> scale);
/// Gives the scores that are not `allowed` no weight.
Value keepScores(GraphBuilder& builder, Value scores, Value allowed);
/// Squashes the scores into [-cap, cap], if `cap` is positive.
Value capScores(GraphBuilder& builder, Value scores, double cap);
/// The weighted sums of `value`'s rows, in its type.
Value attend(GraphBuilder& builder, Value weights, Value value);

/// Turns the first 2 * N elements of each head in pairs. `cosines` and `sines` are [batch, sequence, N].
Value rotatePairs(GraphBuilder& builder, Value x, Value cosines, Value sines, bool interleaved);

}  // namespace ingot::onnx
