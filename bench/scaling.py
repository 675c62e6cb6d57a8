"""Shows how the processor time and the memory of `ingot compile` grow with a model's nodes and with its weights."""

import argparse
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from tables import print_table, processor

HERE = Path(__file__).resolve().parent


class Network:
    def __init__(self, *shape: int) -> None:
        self.input = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def weights(self, *shape: int) -> str:
        values = self.random.random(shape, np.float32) - 0.5
        self.constants.append(numpy_helper.from_array(values, f"weights{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"/model/layers.{len(self.nodes)}/{kind}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name))
        self.nodes[-1].attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        return name

    def save(self, path: Path) -> None:
        output = helper.make_empty_tensor_value_info(self.nodes[-1].output[0])
        graph = helper.make_graph(self.nodes, "graph", [self.input], [output], self.constants)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)


def elementwise_chain(nodes: int) -> Network:
    net, x = Network(1, 64), "x"
    while len(net.nodes) < nodes:
        x = net.op("Relu", net.op("Mul", net.op("Tanh", net.op("Add", x, net.weights(64))), net.weights(64)))
    return net


def dense_chain(nodes: int, width: int = 32) -> Network:
    net, x = Network(1, width), "x"
    while len(net.nodes) < nodes:
        x = net.op("Relu", net.op("Gemm", x, net.weights(width, width), net.weights(width), transB=1))
    return net


def residual_blocks(nodes: int, channels: int = 8) -> Network:
    net, x = Network(1, channels, 14, 14), "x"
    while len(net.nodes) < nodes:
        y = net.op(
            "Relu", net.op("Conv", x, net.weights(channels, channels, 3, 3), net.weights(channels), pads=[1] * 4)
        )
        x = net.op("Relu", net.op("Add", x, net.op("Conv", y, net.weights(channels, channels, 1, 1))))
    return net


def fan_out(nodes: int) -> Network:
    net = Network(1, 32)
    net.op("Concat", *(net.op("Relu", net.op("MatMul", "x", net.weights(32, 8))) for _ in range(nodes // 2)), axis=1)
    return net


# Each gives a model of some size, and one of ten times that.
Family = tuple[str, Callable[[int], Network], int]
BY_NODES: list[Family] = [
    ("elementwise chain", elementwise_chain, 1000),
    ("dense layers", dense_chain, 1000),
    ("residual blocks", residual_blocks, 1000),
    ("fan-out and concat", fan_out, 1000),
]
BY_WEIGHTS: list[Family] = [
    ("dense layers of 25 MB", lambda nodes: dense_chain(nodes, width=2500), 4),
    ("residual blocks of 10 MB", lambda nodes: residual_blocks(nodes, channels=500), 25),
]


def measure(net: Network, options: argparse.Namespace) -> tuple[float, float]:
    """The least seconds and megabytes of a few compilations."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        net.save(model)
        command = [options.ingot, "compile", model, "-o", folder, *options.flags]
        measured = [sys.executable, str(HERE / "measure.py"), *command]
        runs = [subprocess.check_output(measured).split() for _ in range(options.runs)]
    return min(float(seconds) for _, _, seconds in runs), min(int(peak) for _, peak, _ in runs) / 1e6


def row(family: Family, options: argparse.Namespace) -> list[str]:
    name, build, size = family
    (seconds, peak), (more_seconds, higher_peak) = (measure(build(size * factor), options) for factor in (1, 10))
    times = [f"{seconds:.2f}", f"{more_seconds:.2f}", f"{more_seconds / seconds:.1f}"]
    return [name, *times, f"{peak:.0f}", f"{higher_peak:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--flags", type=shlex.split, default=[], help="for `ingot compile`")
    parser.add_argument("--only", choices=["nodes", "weights"])
    parser.add_argument("--ingot", type=Path, default=HERE.parent / "build" / "ingot")
    options = parser.parse_args()

    print(processor(), flush=True)
    tables = {"nodes": (BY_NODES, "1,000 nodes", "10,000"), "weights": (BY_WEIGHTS, "50 MB", "500 MB")}
    for kind, (families, small, large) in tables.items():
        if options.only in (None, kind):
            heading = ["model", f"{small}: s", f"{large}: s", "ratio", f"{small}: peak MB", f"{large}: peak MB"]
            print_table(heading, [row(family, options) for family in families])


if __name__ == "__main__":
    main()
