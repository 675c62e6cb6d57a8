#include <cmath>
#include <numbers>

#include "import/axes.h"
#include "import/onnx/activation.h"
#include "import/onnx/operator_table.h"
#include "import/onnx/precision.h"

namespace ingot::onnx {
namespace {

Value activate(const Call& call, const std::function<Expr(const Expr&)>& formula) {
  return mapWide(call.builder(), formula, call.input(0));
}

Results named(const Call& call) {
  Activation activation = activationNamed(call.type());
  if (activation.alpha) activation.alpha = call.real("alpha", activation.alpha);
  if (activation.beta) activation.beta = call.real("beta", activation.beta);
  return activate(call, activation);
}

Results relu(const Call& call) { return call.builder().map(activationNamed("Relu"), call.input(0)); }

Results celu(const Call& call) {
  const double alpha = call.real("alpha", 1);
  return activate(call, [&](const Expr& x) { return max(x, 0) + min((exp(x / alpha) - 1) * alpha, 0); });
}

Results selu(const Call& call) {
  Activation elu = activationNamed("Elu");
  elu.alpha = call.real("alpha", 1.67326319217681884765625);
  return activate(call, [&](const Expr& x) { return elu(x) * call.real("gamma", 1.05070102214813232421875); });
}

Expr exactGelu(const Expr& x) { return x * 0.5 * (1 + erf(x * (1 / std::numbers::sqrt2))); }

Expr tanhGelu(const Expr& x) {
  return x * 0.5 * (1 + tanh((x + x * x * x * 0.044715) * std::sqrt(2 / std::numbers::pi)));
}

Results gelu(const Call& call) {
  return activate(call, call.choice("approximate", {"none", "tanh"}) == "tanh" ? tanhGelu : exactGelu);
}

template <Expr (*Formula)(const Expr&)>
Results biased(const Call& call) {
  if (!call.hasInput(1)) return activate(call, Formula);
  return mapWide(call.builder(), [](Expr x, Expr bias) { return Formula(x + bias); }, call.input(0), call.input(1));
}

Results hardSwish(const Call& call) {
  return activate(call, [](const Expr& x) { return x * clamp(x * (1.0 / 6) + 0.5, 0, 1); });
}

Results mish(const Call& call) {
  return activate(call, [](const Expr& x) { return x * tanh(activationNamed("Softplus")(x)); });
}

Results swish(const Call& call) {
  const double alpha = call.real("alpha", call.type() == "QuickGelu" ? 1.702 : 1);
  return activate(call, [&](const Expr& x) { return x * sigmoid(alpha == 1 ? x : x * alpha); });
}

/// The first input, activated, gates the second.
Results gatedUnit(const Call& call) {
  GraphBuilder& builder = call.builder();
  const Value gate = call.input(0);
  if (gate.type() != call.input(1).type())
    invalid("{} cannot gate {}", toString(gate.type()), toString(call.input(1).type()));
  const Value activated = call.delegate(call.type() == "GeGLU" ? "Gelu" : "Swish", {widen(builder, gate)}).value;
  return mapWide(builder, std::multiplies(), call.input(1), activated);
}

Results shrink(const Call& call) {
  const double bias = call.real("bias", 0);
  const double threshold = call.real("lambd", 0.5);
  return activate(call, [&](const Expr& element) {
    const Expr x = isFloat(element.dtype()) ? element : cast(DType::F64, element);
    return select(x < -threshold, x + bias, select(x > threshold, x - bias, 0));
  });
}

Results parametricRelu(const Call& call) {
  const Value x = call.input(0);
  Value slope = call.input(1);
  const bool perChannel = call.opset() < 7 && slope.rank() == 1 && x.rank() > 1;
  if (perChannel) slope = alongAxis(call.builder(), slope, 1, x.rank());
  return call.builder().map([](Expr value, Expr factor) { return select(value < 0, value * factor, value); }, x, slope);
}

constexpr Operator activationTable[] = {
    {"Celu", celu, "alpha"},
    {"Elu", named, "alpha"},
    {"GeGLU", gatedUnit, "approximate"},
    {"Gelu", gelu, "approximate"},
    {"HardSigmoid", named, "alpha beta"},
    {"HardSwish", hardSwish},
    {"LeakyRelu", named, "alpha"},
    {"Mish", mish},
    {"PRelu", parametricRelu},
    {"Relu", relu},
    {"Selu", selu, "alpha gamma"},
    {"Shrink", shrink, "bias lambd"},
    {"Sigmoid", named},
    {"Softplus", named},
    {"Softsign", named},
    {"SwiGLU", gatedUnit, "alpha"},
    {"Swish", swish, "alpha"},
    {"Tanh", named},
    {"ThresholdedRelu", named, "alpha"},
    {"com.microsoft.BiasGelu", biased<exactGelu>},
    {"com.microsoft.FastGelu", biased<tanhGelu>},
    {"com.microsoft.Gelu", gelu},
    {"com.microsoft.QuickGelu", swish, "alpha"},
};

}  // namespace

OperatorTable activationOperators() { return activationTable; }

}  // namespace ingot::onnx
