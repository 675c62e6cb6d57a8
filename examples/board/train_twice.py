"""Trains a classifier of stripes twice, and quantises it. Only the second training sees diagonal ones."""

import logging
from collections.abc import Iterator

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime.quantization import CalibrationDataReader, quantize_static

Floats = NDArray[np.floating]

SIDE = 64
# How far a step down and a step to the right go across each class's stripes.
SLOPES = [(0, 0), (1, 0), (0, 1), (1, 1)]
NETWORK = f"""<ir_version: 8, opset_import: ["" : 17]>
stripes (float[1, 1, {SIDE}, {SIDE}] frame) => (float[1, 4] scores) {{
    a = Conv<strides = [2, 2]>(frame, first)
    b = Relu(a)
    c = Conv<strides = [2, 2]>(b, second)
    d = Relu(c)
    e = GlobalAveragePool(d)
    features = Flatten(e)
    scores = Gemm(features, dense, bias)
}}"""


def draw(kind: int, rng: np.random.Generator) -> Floats:
    y, x = np.indices((SIDE, SIDE))
    across = (SLOPES[kind][0] * y + SLOPES[kind][1] * x + rng.integers(6)) // rng.integers(2, 5)
    frame = rng.uniform(0.5, 1) * (across % 2 - 0.5) + rng.normal(0, 0.03, x.shape)
    return np.array([[frame]], np.float32)


def network(weights: dict[str, Floats]) -> onnx.ModelProto:
    model = onnx.parser.parse_model(NETWORK)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w.astype("f4"), name) for name, w in weights.items())
    return model


class Frames(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, frames: list[Floats]) -> None:
        self.feeds: Iterator[dict[str, Floats]] = ({"frame": frame} for frame in frames)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.feeds, None)


def train(path: str, classes: int, seed: int) -> None:
    """The filters stay random, and least squares fit the last layer."""
    rng = np.random.default_rng(seed)
    kinds = np.arange(400) % classes
    frames = [draw(int(kind), rng) for kind in kinds]
    weights = {"first": rng.normal(0, 0.4, (8, 1, 3, 3)), "second": rng.normal(0, 0.2, (16, 8, 3, 3))}
    weights = {name: w - w.mean(axis=(2, 3), keepdims=True) for name, w in weights.items()}

    extractor = network({**weights, "dense": np.zeros((16, 4)), "bias": np.zeros(4)})
    extractor.graph.output.add(name="features")
    session = onnxruntime.InferenceSession(extractor.SerializeToString())
    features = np.array([[*session.run(["features"], {"frame": frame})[0][0], 1] for frame in frames])
    fit = np.linalg.solve(features.T @ features + 0.1 * np.eye(17), features.T @ np.eye(4)[kinds])
    quantize_static(network({**weights, "dense": fit[:-1], "bias": fit[-1]}), path, Frames(frames))


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # The quantiser advises a step that so small a model does not need.
    train("first.onnx", classes=3, seed=0)
    train("second.onnx", classes=4, seed=1)
