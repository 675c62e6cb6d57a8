#include "optimize/passes/fold_frames.h"

#include <algorithm>

#include "optimize/digits.h"
#include "optimize/reshaping.h"

namespace ingot::passes {
namespace {

/// The last axis that is longer than 1, if it has that extent.
std::optional<int> lineAxis(const Shape& shape, int64_t extent) {
  auto axis = static_cast<int>(shape.size()) - 1;
  while (axis > 0 && shape[axis] == 1) --axis;
  return axis >= 0 && shape[axis] == extent ? std::optional(axis) : std::nullopt;
}

/// A transform of real samples, which takes over one after another of the nodes before it.
class Framing {
 public:
  Framing(Rewriter& rewriter, const Node& node)
      : rewriter_(rewriter),
        op_(*node.as<op::Fourier>()),
        samples_(node.operands[0]),
        window_(node.operands.size() > 1 ? node.operands[1] : Value()) {}

  /// Null if there is nothing to take over.
  Value fold() && {
    const Value original = samples_;
    if (isPadded()) return {};
    if (samples_.shape()[1] == op_.size) {
      if (!window_) takePadding();
      if (!window_) takeWindow();
      takeGather();
    }
    takeBorders();
    takeConversion();
    if (samples_ == original) return {};
    return rewriter_.add(op_, window_ ? Values{samples_, window_} : Values{samples_}).result();
  }

 private:
  bool isPadded() const { return op_.before > 0 || op_.after > 0; }

  void takeOver(Value result, Value operand, int64_t samplesOfSignal) {
    rewriter_.absorb(*result.node);
    samples_ = reshapeOnce(rewriter_, operand, {operand.type().elements() / samplesOfSignal, samplesOfSignal, 1});
  }

  void takePadding() {
    const Value padded = skipReshape(samples_);
    const auto* pad = madeBy<op::Pad>(padded);
    const std::optional<int> axis = lineAxis(padded.shape(), op_.size);
    if (!pad || !axis || pad->value.real() != 0 || pad->before[*axis] != 0) return;
    const int64_t size = op_.size - pad->after[*axis];
    if (size == 0 || sourceOf(padded).type().elements() != samples_.shape()[0] * size) return;
    op_.size = size;
    takeOver(padded, sourceOf(padded), size);
  }

  void takeWindow() {
    const Value weighed = skipReshape(samples_);
    const auto* map = madeBy<op::Map>(weighed);
    const std::optional<int> axis = lineAxis(weighed.shape(), op_.size);
    if (!map || !axis || map->body.op() != ScalarOp::Mul) return;
    const Formula formula = Formula::of(*weighed.node);
    for (const int side : {0, 1}) {
      const Tensor* weights = formula.constantAt(map->body.operands()[side]);
      const Expr& other = map->body.operands()[1 - side];
      if (!weights || weights->elements() != op_.size || weights->shape()[*axis] != op_.size) continue;
      if (other.op() != ScalarOp::Argument || formula.arguments[other.argumentIndex()].shape() != weighed.shape())
        continue;
      window_ = rewriter_.constant(weights->reshaped({op_.size}));
      return takeOver(weighed, formula.arguments[other.argumentIndex()], op_.size);
    }
  }

  /// An index may stand for a run of samples, as TensorFlow's do.
  void takeGather() {
    const Value frames = skipReshape(samples_);
    const auto* gather = madeBy<op::Gather>(frames);
    if (!gather || gather->batchAxes != 0 || !frames.node->operands[1].constant()) return;
    const Shape& shape = sourceOf(frames).shape();
    const int64_t run = elementCount({shape.begin() + gather->axis + 1, shape.end()});
    const Dims indices = frames.node->operands[1].constant()->integers();
    const int64_t runs = op_.size / run;
    if (op_.size % run != 0 || std::ssize(indices) % runs != 0) return;
    if (std::ranges::any_of(indices, [&](int64_t index) { return index < 0 || index >= shape[gather->axis]; })) return;
    const int64_t hop = std::ssize(indices) > runs ? indices[runs] - indices[0] : 1;
    for (int64_t i = 0; i < std::ssize(indices); ++i) {
      if (hop < 1 || hop * run > INT32_MAX || indices[i] != indices[0] + i / runs * hop + i % runs) return;
    }
    op_.step = hop * run;
    takeOver(frames, sourceOf(frames), shape[gather->axis] * run);
    samples_ = rewriter_.sliceAxis(samples_, 1, indices[0] * run, (indices.back() + 1 - indices[0]) * run);
  }

  /// Zeros or a reflection around the signal, as centres its frames.
  void takeBorders() {
    const Value padded = skipReshape(samples_);
    const std::optional<int> axis = lineAxis(padded.shape(), samples_.shape()[1]);
    if (!axis) return;
    if (const auto* pad = madeBy<op::Pad>(padded); pad && pad->value.real() == 0)
      return takeBorders(padded, sourceOf(padded), pad->before[*axis], pad->after[*axis]);

    const auto* concat = madeBy<op::Concat>(padded);
    const Values& parts = padded.node->operands;
    if (!concat || concat->axis != *axis || parts.size() != 3) return;
    const int64_t before = parts[0].shape()[*axis];
    const int64_t after = parts[2].shape()[*axis];
    const auto runsBackFrom = [&](Value part, int64_t start) {
      const auto* slice = madeBy<op::Slice>(part);
      if (!slice || sourceOf(part) != parts[1]) return false;
      for (int i = 0; i < part.rank(); ++i) {
        if (slice->starts[i] != (i == *axis ? start : 0)) return false;
        if (slice->shape[i] > 1 && slice->steps[i] != (i == *axis ? -1 : 1)) return false;
      }
      return true;
    };
    if (!runsBackFrom(parts[0], before) || !runsBackFrom(parts[2], parts[1].shape()[*axis] - 2)) return;
    op_.mirrors = true;
    takeBorders(padded, parts[1], before, after);
  }

  void takeBorders(Value padded, Value signal, int64_t before, int64_t after) {
    const int64_t samples = samples_.shape()[1] - before - after;
    if (samples == 0 || signal.type().elements() != samples_.shape()[0] * samples) return;
    op_.before = before;
    op_.after = after;
    takeOver(padded, signal, samples);
  }

  /// Only scales that are powers of two move into the window, which is exact.
  void takeConversion() {
    if (!window_ || !window_.constant() || window_.dtype() != DType::F32) return;
    double scale = 1;
    Value x = skipReshape(samples_);
    for (; madeBy<op::Map>(x) && x.dtype() == DType::F32 && x.node->operands.size() == 1;
         x = skipReshape(sourceOf(x))) {
      const std::optional<double> factor = exactFactorOf(madeBy<op::Map>(x)->body);
      if (!factor) return;
      scale *= *factor;
      if (!staysNormal(scale * INT16_MAX) || !staysNormal(scale)) return;
    }
    const auto survives = [&](double weight) { return weight == 0 || staysNormal(weight * scale); };
    if (x.dtype() != DType::I16 || x == skipReshape(samples_) ||
        !std::ranges::all_of(window_.constant()->reals(), survives)) {
      return;
    }
    window_ = rewriter_.folded(rewriter_.map([&](const Expr& weight) { return weight * scale; }, window_));
    takeOver(skipReshape(samples_), x, samples_.shape()[1]);
  }

  static bool staysNormal(double value) { return isNormal(DType::F32, value); }

  static std::optional<double> exactFactorOf(const Expr& part) {
    if (part.op() == ScalarOp::Argument) return 1;
    if (part.op() == ScalarOp::Cast && part.operands()[0].op() == ScalarOp::Argument) return 1;
    if (part.op() != ScalarOp::Mul && part.op() != ScalarOp::Div) return std::nullopt;
    const Expr& number = part.operands()[1];
    const std::optional<double> inner = exactFactorOf(part.operands()[0]);
    if (!inner || number.op() != ScalarOp::Literal || !isPowerOfTwo(number.literal().real())) return std::nullopt;
    return part.op() == ScalarOp::Mul ? *inner * number.literal().real() : *inner / number.literal().real();
  }

  Rewriter& rewriter_;
  op::Fourier op_;
  Value samples_;
  Value window_;
};

}  // namespace

Graph foldFrames(const Graph& graph) {
  return rewrite(graph, [](Rewriter& rewriter, const Node& node) -> Replacement {
    if (!node.as<op::Fourier>() || node.results[0].elements() == 0) return {};
    if (node.operands[0].shape()[2] != 1 || !isFloat(node.operands[0].dtype())) return {};
    const Value folded = Framing(rewriter, node).fold();
    return folded ? rewriter.reshape(folded, node.results[0].shape) : Value();
  });
}

}  // namespace ingot::passes
