#include "import/axes.h"
#include "import/onnx/arguments.h"
#include "import/onnx/known_uniform.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

constexpr double defaultEpsilon = 1e-5F;

Value meanOver(GraphBuilder& builder, Value x, const Dims& axes) {
  const int64_t count = elementCount(permute(x.shape(), axes));
  return builder.map([&](Expr sum) { return sum / count; }, builder.reduce(x, Combiner::Add, axes));
}

Value varianceOver(GraphBuilder& builder, Value x, Value mean, const Dims& axes) {
  return meanOver(builder, builder.map([](Expr a, Expr b) { return (a - b) * (a - b); }, x, mean), axes);
}

/// x * scale + shift, as `dtype`. `shift` may be null.
Value affine(GraphBuilder& builder, Value x, Value scale, Value shift, DType dtype) {
  x = builder.map([](Expr a, Expr b) { return a * cast(a.dtype(), b); }, x, scale);
  if (shift) x = builder.map([](Expr a, Expr b) { return a + cast(a.dtype(), b); }, x, shift);
  return builder.cast(x, dtype);
}

/// Before opset 13, all the axes from "axis" on count as one. QLinearSoftmax names its opset in an attribute, and
/// takes the last axis by default in any of them.
Value alongSoftmaxAxis(const Call& call, const std::function<Value(Value, int axis)>& apply) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const bool merges = call.integer("opset", call.opset()) < 13;
  const int axis = call.axis(x.rank(), merges && !call.has("opset") && x.rank() > 1 ? 1 : -1);
  const Value wide = widen(builder, x);
  const Value result = apply(merges ? mergeAxes(builder, wide, axis, x.rank()) : wide, axis);
  return builder.cast(builder.reshape(result, x.shape()), x.dtype());
}

template <bool Logarithm>
Results softmax(const Call& call) {
  return alongSoftmaxAxis(call, [&](Value x, int axis) { return call.builder().softmax(x, axis, Logarithm); });
}

Results hardmax(const Call& call) {
  GraphBuilder& builder = call.builder();
  return alongSoftmaxAxis(call, [&](Value x, int axis) {
    return builder.map([&](Expr best, Expr position) { return cast(x.dtype(), equal(best, position)); },
                       builder.topK(x, axis, 1, true).second,
                       positions(builder, DType::I32, x.shape()[axis], axis, x.rank()));
  });
}

/// An input whose axes are those of the first input from axis 1 on, ready to broadcast against it.
Value channelParameter(const Call& call, int index) {
  const Value x = call.input(0);
  const Value parameter = call.builder().cast(call.input(index), workingType(x.dtype()));
  if (x.rank() == 1) return parameter;
  if (parameter.rank() >= x.rank() || parameter.shape() != part(x.shape(), 1, 1 + parameter.rank())) {
    invalid("input {} is {}, which does not suit {}", index, toString(parameter.type()), toString(x.type()));
  }
  return call.builder().reshape(parameter, joined(parameter.shape(), Shape(x.rank() - 1 - parameter.rank(), 1)));
}

Value normalizeChannels(const Call& call, Value x, Value mean, Value variance) {
  GraphBuilder& builder = call.builder();
  const double epsilon = call.real("epsilon", defaultEpsilon);
  const Value scale =
      builder.map([&](Expr gamma, Expr v) { return gamma / sqrt(v + epsilon); }, channelParameter(call, 1), variance);
  // The mean joins the shift if it is within a few deviations of 0, so that x * scale is not far larger than the
  // result.
  const auto isNear = [&](Expr m, Expr v) { return abs(m) <= sqrt(v + epsilon) * 32; };
  if (knownUniform(builder, builder.map(isNear, mean, variance)) != Scalar::highest(DType::Bool))
    return affine(builder, builder.map(std::minus(), x, mean), scale, channelParameter(call, 2), call.input(0).dtype());
  const Value shift =
      builder.map([](Expr beta, Expr m, Expr s) { return beta - m * s; }, channelParameter(call, 2), mean, scale);
  return affine(builder, x, scale, shift, call.input(0).dtype());
}

Results batchNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = widen(builder, call.inputOfMinimumRank(0, 1));
  if (!isTraining(call)) return normalizeChannels(call, x, channelParameter(call, 3), channelParameter(call, 4));
  const Dims axes = joined({0}, axisRange(2, x.rank()));
  const Value mean = meanOver(builder, x, axes);
  const Value variance = varianceOver(builder, x, mean, axes);
  const double momentum = call.real("momentum", 0.9F);
  const auto running = [&](Value past, Value now) {
    const auto blend = [&](Expr a, Expr b) { return a * momentum + cast(a.dtype(), b) * (1 - momentum); };
    return mapWide(builder, blend, past, builder.reshape(now, past.shape()));
  };
  return Values{normalizeChannels(call, x, mean, variance), running(call.input(3), mean),
                running(call.input(4), variance)};
}

Results instanceNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 2);
  const Value planes = mergeAxes(builder, widen(builder, x), 2, x.rank());
  const Value normal = builder.normalize(planes, 2, call.real("epsilon", defaultEpsilon), true);
  return affine(builder, builder.reshape(normal, x.shape()), channelParameter(call, 1), channelParameter(call, 2),
                x.dtype());
}

Results groupNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 2);
  const int64_t groups = call.count("num_groups");
  const int64_t channels = x.shape()[1];
  if (channels % groups != 0) invalid("{} channels do not form {} groups", channels, groups);
  const Value grouped =
      builder.reshape(widen(builder, x), {x.shape()[0], groups, elementCount(partFrom(x.shape(), 1)) / groups});
  const Value normal = builder.normalize(grouped, 2, call.real("epsilon", defaultEpsilon), true);
  // Opset 18 has a parameter for each group, and later ones for each channel.
  const auto parameter = [&](int index) {
    const Value values = alongAxis(builder, call.input(index), 1, x.rank());
    return values.shape()[1] == groups ? repeatEach(builder, values, 1, channels / groups) : values;
  };
  return affine(builder, builder.reshape(normal, x.shape()), parameter(1), parameter(2), x.dtype());
}

Value normalizeTrailingAxes(const Call& call, bool centered) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const int axis = call.axis(x.rank(), -1);
  const Value rows = mergeAxes(builder, widen(builder, x), axis, x.rank());
  return builder.reshape(builder.normalize(rows, axis, call.real("epsilon", defaultEpsilon), centered), x.shape());
}

Results layerNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const Value y = affine(builder, normalizeTrailingAxes(call, true), call.input(1), call.optionalInput(2), x.dtype());
  if (!call.wantsOutput(1) && !call.wantsOutput(2)) return y;
  const Dims axes = axisRange(call.axis(x.rank(), -1), x.rank());
  const Value stashed = builder.cast(x, dtypeOfCode(call.integer("stash_type", 1)));
  const Value mean = meanOver(builder, stashed, axes);
  const auto inverseDeviation = [&](Expr v) { return 1 / sqrt(v + call.real("epsilon", defaultEpsilon)); };
  return Values{y, mean, builder.map(inverseDeviation, varianceOver(builder, stashed, mean, axes))};
}

Results rmsNormalization(const Call& call) {
  return affine(call.builder(), normalizeTrailingAxes(call, false), call.input(1), {}, call.input(1).dtype());
}

Results meanVarianceNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = widen(builder, call.input(0));
  const Dims usual = call.flag("across_channels") ? Dims{0, 1, 2, 3} : Dims{0, 2, 3};
  const Dims named = call.has("axes") ? call.integers("axes") : usual;
  const Dims axes = named.empty() ? axisRange(0, x.rank()) : wrapAxes(named, x.rank());
  const double epsilon = call.real("epsilon", 1e-9);
  const Value mean = meanOver(builder, x, axes);
  if (!call.flag("normalize_variance", true)) return mapWide(builder, std::minus(), call.input(0), mean);
  return mapWide(
      builder, [&](Expr value, Expr m, Expr v) { return (value - m) / (sqrt(v) + epsilon); }, call.input(0), mean,
      varianceOver(builder, x, mean, axes));
}

Results lpNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.input(0);
  const int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) invalid("p is {}, but must be 1 or 2", p);
  const Value terms = builder.map([&](Expr value) { return p == 1 ? abs(value) : value * value; }, widen(builder, x));
  const auto divide = [&](Expr value, Expr sum) {
    return select(equal(sum, 0), 0, value / (p == 1 ? sum : sqrt(sum)));
  };
  return mapWide(builder, divide, x, builder.reduce(terms, Combiner::Add, {call.axis(x.rank(), -1)}));
}

Results localResponseNormalization(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value x = call.inputOfMinimumRank(0, 2);
  const int64_t size = call.count("size");
  std::vector<WindowAxis> window(x.rank());
  window[1] = {.size = size, .before = (size - 1) / 2, .after = size / 2};
  const Value squares = builder.map([](Expr value) { return value * value; }, widen(builder, x));
  const auto divide = [&](Expr value, Expr sum) {
    const double weight = call.real("alpha", 1e-4F) / static_cast<double>(size);
    return value * pow(sum * weight + call.real("bias", 1), -call.real("beta", 0.75));
  };
  return mapWide(builder, divide, x, builder.reduceWindow(squares, Combiner::Add, window));
}

constexpr Operator normalizationTable[] = {
    {"BatchNormalization", batchNormalization, "epsilon is_test<7 momentum spatial<9 training_mode>=14",
     "The outputs for training need opset 14."},
    {"GroupNormalization", groupNormalization, "epsilon num_groups stash_type>=21"},
    {"Hardmax", hardmax, "axis"},
    {"InstanceNormalization", instanceNormalization, "epsilon"},
    {"LayerNormalization", layerNormalization, "axis epsilon stash_type"},
    {"LogSoftmax", softmax<true>, "axis"},
    {"LpNormalization", lpNormalization, "axis p"},
    {"LRN", localResponseNormalization, "alpha beta bias size"},
    {"MeanVarianceNormalization", meanVarianceNormalization,
     "across_channels<9 axes>=9 epsilon>=29 normalize_variance<9"},
    {"RMSNormalization", rmsNormalization, "axis epsilon stash_type"},
    {"Softmax", softmax<false>, "axis"},
};

}  // namespace

OperatorTable normalizationOperators() { return normalizationTable; }

}  // namespace ingot::onnx
