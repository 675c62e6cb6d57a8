"""ONNX graphs of three kinds, with ONNX Runtime's results."""

import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import onnx
from random_onnx.generate import generate
from stream_models import RandomSignals
from varying_models import RandomChain, inputs_at, reference_of

from .case import Array, Case


def operators_of(graph: onnx.GraphProto) -> Iterator[str]:
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def case_of(model: onnx.ModelProto, inputs: list[Array], expected: list[Array], tolerances: list[Array]) -> Case:
    graph = model.graph
    return Case(
        "model.onnx",
        model.SerializeToString(),
        {port.name: array for port, array in zip(graph.input, inputs, strict=True)},
        {port.name: array for port, array in zip(graph.output, expected, strict=True)},
        tolerances,
        list(operators_of(graph)),
    )


def with_results(model: onnx.ModelProto, feeds: dict[str, Array]) -> Case:
    """For models whose values all have about the same size."""
    expected = reference_of(model).run(None, feeds)
    tolerances = [np.asarray(2e-5 * np.abs(array).max(initial=1)) for array in expected]
    return case_of(model, list(feeds.values()), expected, tolerances)


def of_fixed_shapes(seed: int) -> Case:
    grown = generate(seed)
    return case_of(grown.model, grown.inputs, grown.expected, grown.tolerances)


def of_varying_lengths(seed: int) -> Case:
    chain = RandomChain(seed)
    model = chain.model()
    lengths = {symbol: chain.random.randint(*ends) for symbol, ends in chain.dims.items()}
    flags = tuple(f"--dim={symbol}={least}..{most}" for symbol, (least, most) in chain.dims.items())
    return replace(with_results(model, inputs_at(model, lengths, np.random.default_rng(seed))), flags=flags)


def of_a_stream(seed: int) -> Case:
    draw, length = random.Random(seed), 360
    signals = RandomSignals(seed, window=draw.choice([length, None]))
    least, block = draw.choice([("", signals.unit), ("", 5 * signals.unit), ("", 36), ("1..", 7), ("1..", 39)])
    closed = (f"--input-shape=x={signals.shape[0]}x{signals.shape[1]}x{length}",)
    case = with_results(signals.model(), {"x": signals.signal(length)})
    return replace(case, flags=(f"--stream=x:2={least}{block}",), calibration_flags=closed, calls=length // block)


def onnx_case(seed: int) -> Case:
    kinds = [of_fixed_shapes, of_varying_lengths, of_a_stream]
    return random.Random(f"kind {seed}").choices(kinds, [84, 9, 7])[0](seed)
