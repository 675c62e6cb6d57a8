"""Recipes for operators that work element by element. Each takes a tensor and gives a new one."""

import numpy as np

from .network import TYPES, Network, Tensor, require
from .shaping import cast, floats, narrower, partner

EXACT = ["Abs", "Neg", "Relu", "Relu", "Sign", "Floor", "Ceil", "Round", "Not", "BitwiseNot", "Identity"]
SMOOTH = "Sigmoid Tanh Erf Exp Sin Cos Softplus Softsign HardSwish Mish Atan Asinh Sinh Cosh Gelu Selu".split()  # noqa: SIM905
WITH_ALPHA = ["LeakyRelu", "Elu", "Celu", "HardSigmoid", "ThresholdedRelu"]


def unary(net: Network, x: Tensor) -> Tensor:
    return net.exact(net.random.choice(EXACT), x)


def activation(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x)
    if net.chance(0.3):
        return net.op(net.random.choice(WITH_ALPHA), x, alpha=net.random.choice([0.125, 0.3, 1.5]))
    if net.chance(0.1):
        return net.op("Gelu", x, approximate="tanh")
    if net.chance(0.1):
        return net.op("PRelu", x, net.given(net.values(x.dtype, narrower(net, x.shape))))
    return net.op(net.random.choice(SMOOTH), x)


def positive(net: Network, x: Tensor, least: float) -> Tensor:
    return net.op("Add", net.exact("Abs", x), np.array(least, x.dtype))


def partial_function(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x)
    if net.chance(0.3):
        inside = net.exact("Clip", x, np.array(-0.8, x.dtype), np.array(0.8, x.dtype))
        return net.op(net.random.choice(["Asin", "Acos", "Atanh", "Tan"]), inside)
    return net.op(net.random.choice(["Log", "Sqrt", "Reciprocal", "Acosh"]), positive(net, x, 1.25))


def power(net: Network, x: Tensor) -> Tensor:
    if not x.is_float or net.chance(0.5):
        return net.op("Pow", x, np.array(net.random.randint(0, 3), net.random.choice([x.dtype, np.dtype("int64")])))
    exponent = net.given(np.array(net.random.choice([0.5, -0.5, -1, 1.5, -2]), x.dtype))
    return net.op("Pow", positive(net, x, 0.5), exponent)


def arithmetic(net: Network, x: Tensor) -> Tensor:
    operands = [x, partner(net, x)]
    net.random.shuffle(operands)
    if x.dtype == bool:
        return net.exact(net.random.choice(["And", "Or", "Xor"]), *operands)
    if not x.is_float and net.chance(0.3):
        return net.exact(net.random.choice(["BitwiseAnd", "BitwiseOr", "BitwiseXor"]), *operands)
    return net.op(net.random.choice(["Add", "Add", "Sub", "Mul"]), *operands)


def variadic(net: Network, x: Tensor) -> Tensor:
    kind = net.random.choice(["Min", "Max", "Sum", "Mean"])
    operands = [x, *(partner(net, x) for _ in range(net.random.randint(0, 3)))]
    return net.node(kind, operands, {}, rounds=kind in ("Sum", "Mean"))[0]


def division(net: Network, x: Tensor) -> Tensor:
    if x.is_float and net.chance(0.5):
        return net.op("Div", x, positive(net, partner(net, x), 0.5))
    choices = [1, 2, 3, 7] + ([] if x.dtype.kind in "ub" else [-2, -3]) + ([0.3, -1.5] if x.is_float else [])
    divisor = net.given(np.asarray(net.numbers.choice(choices, narrower(net, x.shape))).astype(x.dtype))
    if net.chance(0.6):
        return net.op("Div", x, divisor)
    return net.op("Mod", x, divisor, fmod=int(x.is_float or net.chance(0.5)))


def shift(net: Network, x: Tensor) -> Tensor:
    x = cast(net, x, net.random.choice(["uint8", "uint32", "uint64"]))
    amount = net.given(net.integers(0, 7, narrower(net, x.shape), x.dtype))
    return net.exact("BitShift", x, amount, direction=net.random.choice(["LEFT", "RIGHT"]))


def comparison(net: Network, x: Tensor) -> Tensor:
    kind = net.random.choice(["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"])
    holds = x if x.dtype == bool else net.exact(kind, x, partner(net, x))
    if net.chance(0.3):
        return holds
    chosen = net.given(net.values("float32", narrower(net, x.shape))) if x.dtype == bool else x
    return net.exact("Where", holds, chosen, partner(net, chosen))


def clip(net: Network, x: Tensor) -> Tensor:
    low, high = (net.given(np.array(limit, x.dtype)) for limit in sorted(net.values(x.dtype, [2])))
    return net.exact("Clip", x, low if net.chance(0.8) else None, high if net.chance(0.8) else None)


def conversion(net: Network, x: Tensor) -> Tensor:
    result = cast(net, x, net.random.choice(TYPES[8:]))
    require(result is not x)
    return result


RECIPES = {
    unary: 5,
    activation: 6,
    partial_function: 2,
    power: 1,
    arithmetic: 10,
    variadic: 2,
    division: 3,
    shift: 0.3,
    comparison: 3,
    clip: 2,
    conversion: 3,
}
