"""Quantises published models with Ingot and with ONNX Runtime, on samples made here, and prints a Markdown table."""

import argparse
import itertools
import logging
import re
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

import models
import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from models import Array, Feeds, Model
from onnxruntime import quantization
from public import PublicModel, ask
from sklearn import datasets
from tables import Row, print_table

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = 40  # For calibration, and as many others for the test.
PRODUCTS = ["Conv", "Gemm", "MatMul", "Gather", "Relu"]


@dataclass(frozen=True)
class Job:
    model: Model
    calibration: list[Feeds]
    test: list[Feeds]


def crops_of_photos() -> list[Feeds]:
    """Of scikit-learn's two, normalised as for ImageNet."""
    photos, random = datasets.load_sample_images().images, np.random.default_rng(0)
    crops = []
    for _ in range(2 * SAMPLES):
        photo = photos[random.integers(len(photos))]
        top, left = random.integers(np.subtract(photo.shape[:2], 224))
        pixels = (photo[top : top + 224, left : left + 224] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        crops.append({"image": pixels.transpose(2, 0, 1)[None].astype(np.float32)})
    return crops


def passages() -> list[Feeds]:
    """Of 32 tokens, from scikit-learn's descriptions of its data. A word that is no single token is left out."""
    listed = Path(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "vocab.txt")).read_text("utf-8")
    vocabulary = {word: number for number, word in enumerate(listed.splitlines())}
    files = sorted((Path(datasets.__file__).parent / "descr").glob("*.rst"))
    words = re.findall(r"[a-z]+|[.,] ", " ".join(file.read_text("utf-8") for file in files).lower())
    tokens = [vocabulary[word] for word in map(str.strip, words) if word in vocabulary]
    rows = np.reshape(tokens[: len(tokens) // 30 * 30], (-1, 30))
    feeds = []
    for row in np.random.default_rng(0).permutation(rows)[: 2 * SAMPLES]:
        ids = np.array([[vocabulary["[CLS]"], *row, vocabulary["[SEP]"]]])
        feeds.append({"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)})
    return feeds


MAKERS: dict[str, Callable[[], list[Feeds]]] = {"resnet50": crops_of_photos, "minilm": passages}


def by_onnxruntime(path: Path, samples: list[Feeds]) -> Array:
    """As the file says it: the fused integer kernels saturate on some processors."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    return np.array([session.run(None, feeds)[0] for feeds in samples], np.float64)


def quantized_by_ingot(job: Job, ingot: Path, folder: Path) -> Array:
    for name, samples in ("calibration", job.calibration), ("test", job.test):
        arrays = {port: np.array([feeds[port] for feeds in samples]) for port in samples[0]}
        np.savez(folder / name, allow_pickle=False, **arrays)
    shapes = [f"--input-shape={port}={'x'.join(map(str, array.shape))}" for port, array in job.test[0].items()]
    flags = ["--quantize=int8", f"--calibration={folder / 'calibration.npz'}", "--float-inputs", "--float-outputs"]
    running = [f"--input={folder / 'test.npz'}", f"--steps={len(job.test)}", f"--output={folder}"]
    outputs = ask(ingot, "run", PublicModel(job.model.path), *shapes, *flags, *running)["outputs"]
    return np.asarray(np.load(outputs[0]["file"]), np.float64)


class Reader:
    def __init__(self, samples: list[Feeds]) -> None:
        self.samples = iter(samples)

    def get_next(self) -> Feeds | None:
        return next(self.samples, None)


def quantized_by_onnxruntime(job: Job, folder: Path) -> list[Array]:
    """With each of its settings."""
    prepared, result = folder / "prepared.onnx", folder / "result.onnx"
    model = onnx.load(job.model.path)
    # That is the first opset with a scale for each channel.
    onnx.save(
        onnx.version_converter.convert_version(model, 13) if model.opset_import[0].version < 13 else model, prepared
    )
    quantization.quant_pre_process(prepared, prepared, skip_symbolic_shape=True)
    outputs = []
    for method, operators in itertools.product(["MinMax", "Percentile"], [None, PRODUCTS]):
        settings = {"calibrate_method": quantization.CalibrationMethod[method], "op_types_to_quantize": operators}
        with redirect_stdout(StringIO()):
            quantization.quantize_static(prepared, result, Reader(job.calibration), per_channel=True, **settings)
        outputs.append(by_onnxruntime(result, job.test))
    return outputs


def compare(name: str, job: Job, ingot: Path) -> Row:
    exact = by_onnxruntime(job.model.path, job.test)

    def snr(outputs: Array) -> float:
        return float(10 * np.log10(np.sum(exact**2) / np.sum((exact - outputs) ** 2)))

    with tempfile.TemporaryDirectory() as folder:
        ours = snr(quantized_by_ingot(job, ingot, Path(folder)))
        theirs = max(map(snr, quantized_by_onnxruntime(job, Path(folder))))
    return [name, f"{ours:.1f}", f"{theirs:.1f}", f"{ours - theirs:+.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=list(MAKERS), default=list(MAKERS))
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "models", help="keeps the downloaded models")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    onnxruntime.disable_telemetry_events()
    logging.disable(logging.WARNING)
    rows = []
    for name in options.models:
        samples = MAKERS[name]()
        job = Job(models.NAMED[name](options.folder), samples[:SAMPLES], samples[SAMPLES:])
        rows.append(compare(name, job, options.ingot))
    print_table(["model", "Ingot", "ONNX Runtime", "gain"], rows)


if __name__ == "__main__":
    main()
