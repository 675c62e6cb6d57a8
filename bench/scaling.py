"""Shows how the processor time and the memory of `ingot compile` grow with the size of its job."""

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
    def __init__(self, *shape: int | str) -> None:
        self.input = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, shape)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.flags: list[str] = []
        self.samples: np.ndarray | None = None
        self.random = np.random.default_rng(0)

    def weights(self, *shape: int) -> str:
        values = self.random.random(shape, np.float32) - 0.5
        self.constants.append(numpy_helper.from_array(values, f"weights{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, kind: str, *inputs: str, **attributes: object) -> str:
        domain, _, kind = kind.rpartition(".")
        name = f"/model/layers.{len(self.nodes)}/{kind}"
        self.nodes.append(helper.make_node(kind, inputs, [name], name, domain=domain))
        self.nodes[-1].attribute.extend(helper.make_attribute(key, value) for key, value in attributes.items())
        return name

    def save(self, path: Path) -> None:
        output = helper.make_empty_tensor_value_info(self.nodes[-1].output[0])
        graph = helper.make_graph(self.nodes, "graph", [self.input], [output], self.constants)
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 3)]
        onnx.save(helper.make_model(graph, opset_imports=opsets), path)
        if self.samples is not None:
            np.save(path.with_name("samples.npy"), self.samples)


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


def calibrated(samples: int) -> Network:
    net = residual_blocks(20, channels=16)
    net.samples = net.random.random((samples, 16, 14, 14), np.float32)
    net.flags = ["--quantize", "int8", "--calibration", "samples.npy"]
    return net


def forest(trees: int, depth: int = 8) -> Network:
    net, count = Network(1, 32), 2 ** (depth + 1) - 1
    tree, node = np.divmod(np.arange(trees * count), count)
    is_leaf = node >= count // 2
    lists = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(is_leaf, "LEAF", "BRANCH_LEQ"),
        "nodes_featureids": net.random.integers(0, 32, node.size),
        "nodes_values": net.random.random(node.size),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * node + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * node + 2),
        "target_treeids": tree[is_leaf],
        "target_nodeids": node[is_leaf],
        "target_ids": 0 * node[is_leaf],
        "target_weights": net.random.random(is_leaf.sum()),
    }
    net.op("ai.onnx.ml.TreeEnsembleRegressor", "x", n_targets=1, **{key: x.tolist() for key, x in lists.items()})
    return net


def causal_layers(layers: int, *flags: str) -> Network:
    net, x = Network(1, 8, "n"), "x"
    for layer in range(layers):
        dilation = 2 ** (layer % 8)
        y = net.op("Conv", x, net.weights(8, 8, 3), net.weights(8), dilations=[dilation], pads=[2 * dilation, 0])
        x = net.op("Add", x, net.op("Tanh", y))
    net.flags = list(flags)
    return net


def attention_layers(layers: int, tokens: int) -> Network:
    net, x = Network("batch", "n", 32), "x"
    for _ in range(layers):
        queries, keys, values = (net.op("MatMul", x, net.weights(32, 32)) for _ in range(3))
        scores = net.op("Softmax", net.op("MatMul", queries, net.op("Transpose", keys, perm=[0, 2, 1])))
        flat = net.op("Flatten", net.op("MatMul", scores, values), axis=2)
        x = net.op("Add", x, net.op("Reshape", net.op("MatMul", flat, net.weights(32, 32)), net.op("Shape", x)))
    net.flags = ["--dim", "batch=1..4", "--dim", f"n=1..{tokens}"]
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
BY_FEATURES: list[Family] = [
    ("500 calibration samples", calibrated, 500),
    ("100 trees of depth 8", forest, 100),
    ("30 streamed layers", lambda layers: causal_layers(layers, "--stream", "x:2=1..64"), 30),
    ("a stream's block of 512", lambda block: causal_layers(30, "--stream", f"x:2=1..{block}"), 512),
    ("12 layers with two lengths", lambda layers: attention_layers(layers, 128), 12),
    ("a length of up to 512", lambda tokens: attention_layers(12, tokens), 512),
]


def measure(net: Network, options: argparse.Namespace) -> tuple[float, float]:
    """The least seconds and megabytes of a few compilations."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        net.save(model)
        command = [options.ingot.resolve(), "compile", model, "-o", folder, *net.flags, *options.flags]
        measured = [sys.executable, str(HERE / "measure.py"), *command]
        runs = [subprocess.check_output(measured, cwd=folder).split() for _ in range(options.runs)]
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
    parser.add_argument("--only", choices=["nodes", "weights", "features"])
    parser.add_argument("--ingot", type=Path, default=HERE.parent / "build" / "ingot")
    options = parser.parse_args()

    print(processor(), flush=True)
    tables = {"nodes": (BY_NODES, "1,000 nodes", "10,000"), "weights": (BY_WEIGHTS, "50 MB", "500 MB")}
    tables["features"] = (BY_FEATURES, "as named", "ten times")
    for kind, (families, small, large) in tables.items():
        if options.only in (None, kind):
            heading = ["model", f"{small}: s", f"{large}: s", "ratio", f"{small}: peak MB", f"{large}: peak MB"]
            print_table(heading, [row(family, options) for family in families])


if __name__ == "__main__":
    main()
