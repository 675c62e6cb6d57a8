"""Times a guitar amplifier's WaveNet a block at a time: streamed, with states by hand, and in ONNX Runtime."""

import argparse
import tempfile
import timeit
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from engines import HERE, Inference, compile_bundle, start_ingot, start_onnxruntime
from models import Model
from onnx import helper
from scaling import Network
from tables import print_table, processor

# The channels of each stack of layers, whose dilations double from 1 to 512.
STACKS = (16, 8)


def wavenet(path: Path, block: int, by_hand: bool) -> Model:
    """With `by_hand`, each layer's history is an input and an output. Otherwise it is a model of whole signals."""
    net = Network(1, 1, block)
    feeds = {"x": np.random.default_rng(1).uniform(-1, 1, (1, 1, block)).astype(np.float32)}
    outputs: list[str] = []
    x, before = "x", 1
    for channels in STACKS:
        x = net.op("Conv", x, net.weights(channels, before, 1))
        for dilation in (2**i for i in range(10)):
            window = x
            if by_hand:
                past = f"past{len(outputs)}"
                feeds[past] = np.zeros((1, channels, 2 * dilation), np.float32)
                window = net.op("Concat", past, x, axis=2)
                bounds = [net.op("Constant", value_ints=[value]) for value in (block, 2**62, 2)]
                outputs.append(f"next{len(outputs)}")
                net.nodes.append(helper.make_node("Slice", [window, *bounds], outputs[-1:]))
            filters = [net.weights(channels, channels, 3), net.weights(channels)]
            wide = net.op("Conv", window, *filters, dilations=[dilation], pads=[0 if by_hand else 2 * dilation, 0])
            gate = net.op("Tanh", net.op("Add", wide, net.op("Conv", "x", net.weights(channels, 1, 1))))
            x = net.op("Add", x, net.op("Conv", gate, net.weights(channels, channels, 1), net.weights(channels)))
        before = channels
    outputs.insert(0, net.op("Conv", x, net.weights(1, before, 1)))
    shapes: dict[str, list[int | str]] = {
        name: [*array.shape] if by_hand else [1, 1, "time"] for name, array in feeds.items()
    }
    inputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape) for name, shape in shapes.items()]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(net.nodes, "wavenet", inputs, results, net.constants)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10), path)
    return Model(path, feeds)


def race(engines: list[Inference], rounds: int) -> list[float]:
    """Each one's best mean time in microseconds, over rounds that are taken in turns."""
    calls = 50
    times = [[timeit.timeit(infer, number=calls) for infer in engines] for _ in range(rounds)]
    return [min(column) / calls * 1e6 for column in zip(*times, strict=True)]


def row(ingot: Path, block: int, longest: int, rounds: int, folder: Path) -> list[str]:
    whole, by_hand = (wavenet(folder / f"{hand}.onnx", block, hand) for hand in (False, True))
    engines = [start_onnxruntime(by_hand, 1)]
    want = engines[0]()[0]
    padded = np.pad(whole.feeds["x"], [(0, 0), (0, 0), (0, longest - block)])
    with ExitStack() as stack:
        for model, flags, feeds in [
            (whole, ["--stream", f"x:2={block}"], whole.feeds),
            (whole, ["--stream", f"x:2=1..{longest}"], {"x": padded, "x_length": np.array(block, np.int32)}),
            (by_hand, ["--state", "past*=next*"], whole.feeds),
            (by_hand, ["--state", "past*=next*", "--ring-states"], whole.feeds),
        ]:
            bundle = compile_bundle(ingot, replace(model, feeds={}), 1, flags, folder / str(len(engines)))
            engines.append(stack.enter_context(start_ingot(bundle, replace(model, feeds=feeds))))
            np.testing.assert_allclose(engines[-1]()[0][..., :block], want, atol=1e-3 * np.abs(want).max())
        peer, *ours = race(engines, rounds)
    return [str(block), f"{peer:.0f}", *(f"{time:.1f} ({peer / time:.0f}x)" for time in ours)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ingot", type=Path, default=HERE.parent / "build" / "ingot")
    parser.add_argument("--blocks", type=int, nargs="+", default=[1, 8, 64])
    parser.add_argument("--rounds", type=int, default=20)
    args = parser.parse_args()
    longest, rows = max(args.blocks), []
    for block in args.blocks:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(row(args.ingot, block, longest, args.rounds, Path(folder)))
    print(processor())
    flags = ["`--stream x:2=N`", f"`--stream x:2=1..{longest}`", "`--state`", "`--state --ring-states`"]
    print_table(["samples a call", "ONNX Runtime, µs", *flags], rows)


if __name__ == "__main__":
    main()
