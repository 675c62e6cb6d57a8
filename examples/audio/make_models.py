"""Writes features.onnx and classifier.onnx in the working folder, and trains the second on the output of the first."""

import numpy as np
import onnx
from numpy.typing import NDArray
from sklearn.neural_network import MLPClassifier

import ingot

RATE, SAMPLES, FRAME, STEP, BANDS = 16000, 8000, 400, 320, 20
FRAMES = (SAMPLES - FRAME) // STEP + 1
CLASSES = ["noise", "steady", "rising", "falling"]


def save(name: str, text: str, **constants: NDArray[np.float64]) -> None:
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 18]> {name} {text}')
    for key, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.astype(np.float32), key))
    onnx.save(model, f"{name}.onnx")


def mel_bands() -> NDArray[np.float64]:
    """Triangles from 200 to 4000 Hz."""
    edges = np.geomspace(700 + 200, 700 + 4000, BANDS + 2) - 700
    hertz = np.fft.rfftfreq(FRAME, 1 / RATE)
    return np.stack([np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(BANDS)], axis=1)


def save_features() -> None:
    text = f"""(int16[1, {SAMPLES}, 1] samples) => (float[1, {FRAMES}, {BANDS}] bands) {{
        step = Constant<value_int = {STEP}>()
        parts = Constant<value_ints = [3]>()
        counts = Cast<to = 1>(samples)
        signal = Div(counts, full_scale)
        bins = STFT(signal, step, window)
        powers = ReduceSumSquare<keepdims = 0>(bins, parts)
        sums = MatMul(powers, filters)
        audible = Add(sums, floor)
        bands = Log(audible)
    }}"""
    constants = {"full_scale": np.array(32768.0), "floor": np.array(1e-3)}
    save("features", text, window=np.hanning(FRAME), filters=mel_bands(), **constants)


def sound(kind: str, rng: np.random.Generator) -> NDArray[np.int16]:
    """Half a second of a whistle in noise."""
    low, ratio = rng.uniform(400, 1600), rng.uniform(1.4, 2.2)
    start, end = {"rising": (low, low * ratio), "falling": (low * ratio, low)}.get(kind, (1.2 * low, 1.2 * low))
    whistle = np.sin(2 * np.pi * np.cumsum(np.linspace(start, end, SAMPLES)) / RATE)
    level = 0 if kind == "noise" else rng.uniform(1500, 15000)
    return np.asarray(level * whistle + rng.normal(0, rng.uniform(100, 1500), SAMPLES), np.int16)


def save_classifier() -> None:
    rng = np.random.default_rng(0)
    labels = np.arange(2400) % len(CLASSES)
    features = ingot.load("features.onnx")
    clips = (sound(CLASSES[label], rng).reshape(1, -1, 1) for label in labels)
    x = np.stack([features(clip).ravel() for clip in clips])
    network = MLPClassifier((12,), alpha=0.1, random_state=0, max_iter=500).fit(x[:2000], labels[:2000])
    print(f"{network.score(x[2000:], labels[2000:]):.1%} of 400 other sounds are classified rightly")

    text = f"""(float[1, {FRAMES * BANDS}] bands) => (float[1, {len(CLASSES)}] scores) {{
        sums = Gemm(bands, w0, b0)
        hidden = Relu(sums)
        logits = Gemm(hidden, w1, b1)
        scores = Softmax(logits)
    }}"""
    (w0, w1), (b0, b1) = network.coefs_, network.intercepts_
    save("classifier", text, w0=w0, b0=b0, w1=w1, b1=b1)


if __name__ == "__main__":
    save_features()
    save_classifier()
