"""Grows a graph from recipes, with branches and loops whose bodies are grown in the same way."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import onnx

from . import awkward, elementwise, layers, movement, quantized, reductions
from .network import TYPES, Array, Network, Rejected, Tensor, require
from .shaping import cast, fit

Recipe = Callable[[Network, Tensor], Tensor]


def grow(net: Network, steps: int) -> None:
    """Most recipes continue the latest tensor. One that is rejected leaves no node behind."""
    recipes, weights = list(RECIPES), list(RECIPES.values())
    for _ in range(5 * steps):
        x = net.pool[-1] if net.chance(0.7) else net.random.choice(net.pool)
        nodes, pool = len(net.nodes), len(net.pool)
        try:
            net.pool.append(net.random.choices(recipes, weights)[0](net, x))
        except Rejected:
            del net.nodes[nodes:], net.pool[pool:]
            continue
        if (steps := steps - 1) == 0:
            return


def body_of(net: Network) -> Network:
    require(not (net.parent and net.parent.parent))
    return Network(net.random.getrandbits(32), net)


def finish(body: Network, like: Tensor) -> Tensor:
    return body.exact("Identity", fit(body, body.pool[-1], like.dtype, like.shape))


def condition(net: Network, x: Tensor) -> Tensor:
    if net.chance(0.5):
        return net.given(net.values(bool, []), constant=0.3)
    return net.exact("Greater", fit(net, x, np.float32, []), net.values(np.float32, []))


def branch(net: Network, x: Tensor) -> Tensor:
    graphs = {}
    captured: list[Tensor] = []
    for name in ("then_branch", "else_branch"):
        body = body_of(net)
        body.pool.append(x)
        grow(body, net.random.randint(1, 2))
        graphs[name] = body.graph([], [finish(body, x)])
        captured += body.captured.values()
    return net.node("If", [condition(net, x)], graphs, captured=captured)[0]


def carried(net: Network, x: Tensor) -> Tensor:
    """Twins gain no noise inside a loop, so they need some on the way in."""
    require(0 < x.value.size <= 1500)
    return net.op("Identity", x if x.is_float else cast(net, x, np.float32))


def parameter(body: Network, like: Tensor) -> Tensor:
    body.pool.append(body.tensor(like.value, like.twins))
    return body.pool[-1]


def next_value(body: Network, current: Tensor) -> Tensor:
    """It keeps a share of the current value, and so of its noise, and cannot grow from trip to trip."""
    grow(body, body.random.randint(1, 3))
    return body.op("Add", body.op("Mul", current, current.dtype.type(0.5)), body.op("Tanh", finish(body, current)))


def loop(net: Network, x: Tensor) -> Tensor:
    x = carried(net, x)
    trips = net.random.randint(1, 6)
    body = body_of(net)
    trip, goes_on = body.tensor(np.array(0)), body.tensor(np.array(True))
    current = parameter(body, x)
    if net.chance(0.5):
        row = body.exact("Gather", net.given(net.values(x.dtype, [trips, *x.shape[-1:]]), constant=0.3), trip)
        body.pool.append(body.op("Add", current, row))
    following = next_value(body, current)

    # Collected rows need a number of trips that is known when compiling.
    collects = net.chance(0.5)
    stops = not collects and net.chance(0.5)
    still = body.exact("Less", trip, body.given(net.integers(0, 4, []))) if stops else body.exact("Identity", goes_on)
    outputs = [still, following] + ([body.exact("Identity", body.pool[-1])] if collects else [])
    count = net.constant(np.array(trips)) if collects else net.given(net.integers(0, trips, []), constant=0.5)
    attributes = {"body": body.graph([trip, goes_on, current], outputs)}
    *others, last = net.node(
        "Loop", [count, np.array(True), x], attributes, results=1 + collects, captured=list(body.captured.values())
    )
    net.pool += others
    return last


def scan(net: Network, x: Tensor) -> Tensor:
    x = carried(net, x)
    axis = net.axis(x)
    require(x.shape[axis] <= 9)
    first = net.exact("Gather", x, 0, axis=axis)
    body = body_of(net)
    state, row = parameter(body, first), parameter(body, first)
    body.pool.append(body.op("Add", state, row))
    following = next_value(body, state)
    attributes = {
        "body": body.graph([state, row], [following, body.exact("Neg", following)]),
        "num_scan_inputs": 1,
        "scan_input_axes": [axis],
        "scan_input_directions": [net.random.randint(0, 1)],
        "scan_output_axes": [net.axis(x)],
        "scan_output_directions": [net.random.randint(0, 1)],
    }
    last, rows = net.node("Scan", [first, x], attributes, results=2, captured=list(body.captured.values()))
    net.pool.append(last)
    return rows


def fresh_input(net: Network, _: Tensor | None = None) -> Tensor:
    shape = net.shape(net.random.choice([0, 1, 2, 2, 3, 3, 4, 4, 4, 4, 5]))
    if len(shape) > 2 and net.chance(0.7):
        shape = [1, *net.shape(len(shape) - 1)]
    if shape and net.chance(0.04):
        shape[net.random.randrange(len(shape))] = 0
    return net.exact("Identity", net.input(net.awkward_values(net.random.choice(TYPES), shape)))


RECIPES: dict[Recipe, float] = {branch: 2, loop: 2, scan: 1, fresh_input: 2}
for family in (elementwise, movement, reductions, layers, quantized, awkward):
    RECIPES |= family.RECIPES


@dataclass(frozen=True)
class Grown:
    model: onnx.ModelProto
    inputs: list[Array]
    expected: list[Array]
    tolerances: list[Array]


def generate(seed: int) -> Grown:
    """The outputs are the results that nothing reads, and a few others."""
    net = Network(seed)
    net.pool.append(fresh_input(net))
    grow(net, net.random.randint(2, 12))
    read = {name for node in net.nodes for name in node.input}
    outputs = [x for x in dict.fromkeys(net.pool) if x.name not in read or net.chance(0.1)] or net.pool[-1:]
    model = net.model(net.graph(net.inputs, outputs))
    return Grown(model, [x.value for x in net.inputs], [x.value for x in outputs], [x.tolerance() for x in outputs])
