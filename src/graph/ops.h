// The primitives of the graph IR. Shapes are static, and any extent may be 0.
//
// An `epilogue` is applied to each element of the result before it is stored. Its argument 0 is the computed element,
// and argument i > 0 is the i-th operand after the primitive's own. Such an operand has the result's rank, and each of
// its extents is the result's or 1. The epilogue's type is the result's element type.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <variant>

#include "graph/expr.h"
#include "graph/tensor.h"

namespace ingot {

struct CustomCall;
struct Forest;
struct Graph;

/// How elements are folded together. `Min` and `Max` are those of `ScalarOp`, and serve as "all" and "any" for bool.
enum class Combiner : uint8_t { Add, Mul, Min, Max };

ScalarOp scalarOpOf(Combiner combiner);
Scalar identityOf(Combiner combiner, DType dtype);

/// How a window slides along one axis: tap t of output o is input o * stride + t * dilation - before.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;  ///< Padding; never negative.
  int64_t after = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  int64_t outputExtent(int64_t input) const {
    return input + before + after < span() ? 0 : (input + before + after - span()) / stride + 1;
  }
  bool operator==(const WindowAxis&) const = default;
};

/// The sum that `Conv` and `MatMul` compute: both factors are converted to `accumulator`, and lose their zero point.
/// The factors may differ in type, as float32 activations with int8 or float16 weights do.
struct Product {
  DType accumulator = DType::F32;
  int64_t inputZero = 0;
  int64_t filterZero = 0;
  /// The model stores the filter without its zeros, so a bundle that is short of flash should too.
  bool sparseFilter = false;

  bool operator==(const Product&) const = default;
};

namespace op {

/// An input, a state or a body's parameter.
struct Input {
  TensorType type;
};

struct Constant {
  Tensor value;
};

/// result[i] = i[axis]
struct Iota {
  TensorType type;
  int axis = 0;
};

struct Reshape {
  Shape shape;
};

/// Axis d of the result is axis permutation[d] of the operand.
struct Transpose {
  Dims permutation;
};

/// result[i] = x[starts + i * steps], always within x. A step may be negative.
struct Slice {
  Dims starts;
  Dims steps;
  Shape shape;
};

/// The operand has the result's rank.
struct Broadcast {
  Shape shape;
};

/// `before` and `after` are never negative.
struct Pad {
  Dims before;
  Dims after;
  Scalar value;
};

struct Concat {
  int axis = 0;
};

/// (x, length): the first `length` elements along the axis, and then `fill`. Without one, the rest is unspecified, and
/// so need not be computed. A length is an int32[] from 0 to the extent.
struct Mask {
  int axis = 0;
  std::optional<Scalar> fill;
};

/// (x, length, more, count): along the axis, the first `length` elements of x, the first `count` of `more`, and then
/// anything. It has the shape of x, and the inference fails if they do not fit.
struct Append {
  int axis = 0;
};

/// (past, x, and perhaps count): of `past` and then x along the axis, gives as many of the newest rows as `past` has;
/// and, if there are `starts`, the pieces of `rows` rows that begin at them, joined. With an int32[] count, only so
/// many rows of x are new, and as many fewer of each piece are specified.
///
/// `past` is a state, and the first result is its next value. The state is shifted in place, unless it is a ring.
struct Slide {
  /// The state then has a layout of its own.
  struct Ring {
    /// The most rows of any x, and of any piece, among the graphs that share it.
    int64_t block = 0;
    int64_t piece = 0;
    /// The axes as they lie in memory.
    Dims order;
  };

  int axis = 0;
  Dims starts;
  int64_t rows = 0;
  std::optional<Ring> ring;
};

/// (data, indices): result[b, o, j, i] = data[b, o, indices[b, j], i], where `b` spans the first `batchAxes` axes and
/// `o` the others before `axis`. Indices are int32 or int64; one outside [0, extent) makes the inference fail.
struct Gather {
  int axis = 0;
  int batchAxes = 0;
};

/// (data[N, i], indices[M], updates[M, i]): a copy of data in which, for m in order, row indices[m] is combined with or
/// replaced by updates[m]. Indices are as for `Gather`. A fourth operand, a length, stops it after that many.
struct Scatter {
  std::optional<Combiner> combiner;
};

/// Argument i of `body` is operand i. Operands have one rank, and broadcast to the result.
struct Map {
  Expr body;
};

/// The axes, in rising order, stay with extent 1. Elements are converted to `accumulator` first.
struct Reduce {
  Combiner combiner;
  Dims axes;
  DType accumulator;
  Expr epilogue;
};

/// Has a window for every axis. Padding adds no elements.
struct ReduceWindow {
  Combiner combiner;
  std::vector<WindowAxis> window;
  DType accumulator;
  Expr epilogue;
};

/// Element i along the axis combines elements 0 to i.
struct Cumulate {
  Combiner combiner;
  int axis = 0;
};

/// (x[N, H, W, C], filter[KH, KW, C / groups, O]) gives [N, H', W', O]. Padding adds no terms.
struct Conv {
  std::array<WindowAxis, 2> window;
  int64_t groups = 1;
  Product product;
  Expr epilogue;
};

/// (a[b, M, K], filter[b, K, N]) gives [b, M, N]. The operands have one rank, and their leading axes broadcast.
struct MatMul {
  Product product;
  Expr epilogue;
};

/// (a[b, M, K], codes[1, K * bits / 32, N], scales[1, K / block, N], zeros) gives float32[b, M, N]. The operands have
/// one rank, and all but the first are constants. Weight (k, n) is (code - zero) * scale, with the zero and the scale
/// of its block. A uint32 of `codes` holds neighbours along K from its low bits up. `zeros` are uint8, with the shape
/// of `scales` or one element. K is a multiple of `block`, and that of 16.
struct BlockMatMul {
  int bits = 4;  ///< 2, 4 or 8.
  int64_t block = 32;
  /// Each block of `a` is first rounded to whole 127ths of its largest magnitude.
  bool roundsInput = false;
  Expr epilogue;

  int codesPerWord() const { return 32 / bits; }
};

/// Gives the `k` best values along the axis, best first, and their int32 indices. A tie goes to the lower index, and
/// NaN counts as the largest value.
struct TopK {
  int axis = 0;
  int64_t k = 1;
  bool largest = true;
};

/// Floats only.
struct Softmax {
  int axis = 0;
  bool logarithm = false;
};

/// Floats only: d / sqrt(mean(d^2) + epsilon) along the axis, where d is x - mean(x) if `centered`, and x otherwise.
struct Normalize {
  int axis = 0;
  double epsilon = 0;
  bool centered = true;
  Expr epilogue;
};

/// (x[B, S, parts], and perhaps window[size]) gives [B, frames, bins, parts], where a real number has one part and a
/// complex number two. Frame f is the `size` samples from f * step on, times the window, and zeros up to `length`.
///
/// Floats are float32 or float64, and are not scaled; x may be an integer if there is a window. Without one, int16 and
/// int32 have `Half` and `InverseHalf`, which divide by the length and round as `butterflies.h` says. That file also
/// has the lengths that will do.
struct Fourier {
  enum class Kind : uint8_t {
    Forward,  ///< Of real or complex samples, with exp(-2 pi i n k / length).
    Inverse,
    // These need an even length.
    Half,         ///< Of real samples, only the bins up to length / 2.
    Power,        ///< The squares of their magnitudes.
    InverseHalf,  ///< From frames of those bins to real samples. It has no window.
  };

  Kind kind = Kind::Forward;
  int64_t length = 1;
  int64_t size = 1;
  int64_t step = 1;
  /// The signal is first padded: with zeros, or if it `mirrors`, with its reflection in its first and last samples.
  int64_t before = 0;
  int64_t after = 0;
  bool mirrors = false;

  WindowAxis frames() const { return {.size = size, .stride = step, .before = before, .after = after}; }
  /// What stands at a position of the padded signal. Outside [0, samples), it is a zero.
  int64_t sampleAt(int64_t position, int64_t samples) const;
  bool isInverse() const { return kind == Kind::Inverse || kind == Kind::InverseHalf; }
  bool isReal() const { return kind >= Kind::Half; }
  /// The length of the complex transform that does the work.
  int64_t points() const { return isReal() ? length / 2 : length; }
};

/// Runs the body `trips` times; if `conditional`, only while the first carried value, a bool of one element, holds.
///
///   operands      carried..., invariant...
///   body inputs   the trip's number as int32[], carried..., invariant...
///   body outputs  carried..., collected...
///   results       carried..., collected... with a new first axis of extent `trips`, zero for trips that did not run
struct Loop {
  std::shared_ptr<const Graph> body;
  int64_t trips = 0;
  int carried = 0;
  bool conditional = false;
};

/// (a bool of one element, arguments...). Both branches take all the arguments, and their outputs have equal types.
struct If {
  std::shared_ptr<const Graph> thenBranch;
  std::shared_ptr<const Graph> elseBranch;
};

/// Calls a function of the application's, of which nothing is known: it may fail, or keep a state of its own. So it is
/// never evaluated, merged with another or moved out of a loop, though it is dropped if no result is used.
struct Custom {
  std::shared_ptr<const CustomCall> call;
};

/// x[N, features], of float32 or float64, gives [N, targets]. Each row takes every tree to a leaf, and a target
/// combines the weights that those leaves have for it, in the order of the trees. See forest.h.
struct Trees {
  std::shared_ptr<const Forest> forest;
};

}  // namespace op

using Op = std::variant<op::Input, op::Constant, op::Iota, op::Reshape, op::Transpose, op::Slice, op::Broadcast,
                        op::Pad, op::Concat, op::Mask, op::Append, op::Gather, op::Scatter, op::Map, op::Reduce,
                        op::ReduceWindow, op::Cumulate, op::Slide, op::Conv, op::MatMul, op::BlockMatMul, op::TopK,
                        op::Softmax, op::Normalize, op::Fourier, op::Loop, op::If, op::Custom, op::Trees>;

/// As in the text form, such as "reduce_window".
std::string_view nameOf(const Op& op);

/// What no element loses to, but by its later place.
Scalar worstOf(const op::TopK& topK, DType dtype);

/// Null for a primitive that has none.
const Expr* epilogueOf(const Op& op);
Expr* epilogueOf(Op& op);
/// The epilogue, or a `Map`'s body; null for other primitives.
const Expr* expressionOf(const Op& op);
Expr* expressionOf(Op& op);
/// For a primitive with an epilogue: the number of operands that come before the epilogue's. 0 for a `Map`.
int ownOperandCount(const Op& op);

}  // namespace ingot
