"""Recipes for operators that combine the elements along axes."""

from .network import Network, Tensor, require
from .shaping import floats


def reduce(net: Network, x: Tensor) -> Tensor:
    kind = net.random.choice(["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare", "LogSumExp"])
    require(x.value.size > 0 or kind == "Sum")
    # ONNX Runtime saturates integer products, and rounds the others' integer results in its own way.
    require(x.is_float or kind in ("Sum", "Max", "Min", "L1", "SumSquare"))
    axes = net.axes(x) if net.chance(0.85) else None
    attributes = {"keepdims": int(net.chance(0.6))}
    return net.node("Reduce" + kind, [x, axes], attributes, rounds=kind not in ("Max", "Min"))[0]


def running_sum(net: Network, x: Tensor) -> Tensor:
    return net.op("CumSum", x, net.axis(x), exclusive=int(net.chance(0.3)), reverse=int(net.chance(0.3)))


def best(net: Network, x: Tensor) -> Tensor:
    require(x.value.size > 0)
    axis = net.axis(x)
    if net.chance(0.5):
        flags = {flag: net.random.randint(0, 1) for flag in ("keepdims", "select_last_index")}
        return net.exact(net.random.choice(["ArgMax", "ArgMin"]), x, axis=axis, **flags)
    attributes = {"axis": axis, "largest": net.random.randint(0, 1)}
    values, places = net.node("TopK", [x, [net.random.randint(1, x.shape[axis])]], attributes, results=2, rounds=False)
    net.pool.append(places)
    return values


def softmax(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x)
    return net.op(net.random.choice(["Softmax", "Softmax", "LogSoftmax", "Hardmax"]), x, axis=net.axis(x))


def normalization(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x)
    axis = net.axis(x) if net.chance(0.4) else -1
    require(x.rank > 0 and x.shape[-1] > 2)
    scale, bias = (net.given(net.values(x.dtype, x.shape[axis:])) for _ in range(2))
    kind = net.random.choice(["LayerNormalization", "LayerNormalization", "RMSNormalization", "LpNormalization"])
    if kind == "LpNormalization":
        return net.op(kind, x, axis=axis, p=net.random.randint(1, 2))
    biases = [bias] if kind == "LayerNormalization" and net.chance(0.7) else []
    return net.op(kind, x, scale, *biases, axis=axis, epsilon=0.05)


def spelt_out_normalization(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x)
    require(x.rank > 0)
    axes = [net.axis(x) if net.chance(0.3) else -1]
    if net.chance(0.7):
        x = net.op("Sub", x, net.op("ReduceMean", x, axes))
    squares = net.op("Mul", x, x) if net.chance(0.5) else net.op("Pow", x, x.dtype.type(2))
    return net.op("Div", x, net.op("Sqrt", net.op("Add", net.op("ReduceMean", squares, axes), x.dtype.type(0.1))))


def channel_normalization(net: Network, x: Tensor) -> Tensor:
    x = floats(net, x, 3, 4, 5)
    scale, bias, mean, root = (net.values(x.dtype, [x.shape[1]]) for _ in range(4))
    kind = net.random.choice(["Batch", "Batch", "Batch", "Instance", "Group", "LRN"])
    if kind == "Batch":
        return net.op("BatchNormalization", x, scale, bias, mean, root**2 + 0.5)
    if kind == "LRN":
        return net.op(kind, x, size=net.random.choice([1, 3, 5]), alpha=0.2, beta=0.6)
    groups = {"num_groups": net.random.choice([1, 2, x.shape[1]])} if kind == "Group" else {}
    require(not groups or net.opset >= 21)
    return net.op(kind + "Normalization", x, scale, bias, epsilon=0.05, **groups)


RECIPES = {
    reduce: 6,
    running_sum: 1,
    best: 2,
    softmax: 2.5,
    normalization: 2,
    spelt_out_normalization: 1,
    channel_normalization: 2.5,
}
