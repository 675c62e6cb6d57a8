#include "import/onnx/activation.h"

#include "import/onnx/near_one.h"
#include "support/error.h"
#include "support/identifier.h"

namespace ingot::onnx {
namespace {

constexpr Activation activations[] = {
    {"Affine", [](const Expr& x, double alpha, double beta) { return x * alpha + beta; }, 1, 0},
    {"Elu", [](const Expr& x, double alpha, double) { return select(x < 0, (exp(x) - 1) * alpha, x); }, 1},
    {"HardSigmoid", [](const Expr& x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }, 0.2, 0.5},
    {"LeakyRelu", [](const Expr& x, double alpha, double) { return select(x < 0, x * alpha, x); }, 0.01},
    {"Relu", [](const Expr& x, double, double) { return max(x, 0); }},
    {"ScaledTanh", [](const Expr& x, double alpha, double beta) { return tanh(x * beta) * alpha; }, 1, 1},
    {"Sigmoid", [](const Expr& x, double, double) { return sigmoid(x); }},
    {"Softplus", [](const Expr& x, double, double) { return max(x, 0) + logOnePlus(exp(-abs(x))); }},
    {"Softsign", [](const Expr& x, double, double) { return x / (1 + abs(x)); }},
    {"Tanh", [](const Expr& x, double, double) { return tanh(x); }},
    {"ThresholdedRelu", [](const Expr& x, double alpha, double) { return select(x > alpha, x, 0); }, 1},
};

}  // namespace

Activation activationNamed(std::string_view name) {
  for (const Activation& activation : activations) {
    if (upperCase(activation.name) == upperCase(name)) return activation;
  }
  invalid("there is no activation function '{}'", name);
}

}  // namespace ingot::onnx
