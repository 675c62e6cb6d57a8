"""Times a decoder's tokens in Ingot and in ONNX Runtime, each with its cache in place."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
from engines import Inference, compile_bundle, onnxruntime_session, start_ingot
from models import Array, Feeds, Model
from tables import Row

COLUMNS = ["model", "threads", "Ingot, tokens/s", "ONNX Runtime", "ratio", "same word", "compile, s", "weights, MB"]
# "Once upon a time", in SmolLM2's tokens.
PROMPT = [6403, 1980, 253, 655]
TOKENS = 128
# Both round each block of activations to 8 bits, so a difference in the last place can become one of a step.
LEAST_AGREEMENT = 0.9


def start_bound_onnxruntime(model: Model, threads: int) -> Inference:
    """Each `past` and its `present` share a buffer."""
    session = onnxruntime_session(model, threads)
    binding = session.io_binding()
    logits = np.zeros(session.get_outputs()[0].shape, np.float32)
    caches = {x.name: np.zeros(x.shape, np.float32) for x in session.get_inputs() if x.name not in model.feeds}
    values = {name: onnxruntime.OrtValue.ortvalue_from_numpy(x) for name, x in (model.feeds | caches).items()}
    binding.bind_ortvalue_output("logits", onnxruntime.OrtValue.ortvalue_from_numpy(logits))
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
        if name in caches:
            binding.bind_ortvalue_output(name.replace("past", "present"), value)

    def infer(_alive: object = (caches, values)) -> list[Array]:
        session.run_with_iobinding(binding)
        return [logits]

    return infer


def predict(infer: Inference, feeds: Feeds, text: list[int]) -> list[int]:
    """The likeliest word after each of TOKENS words. Where the text ends, it is continued with those."""
    words: list[int] = []
    for position in range(TOKENS):
        feeds["token"][...] = text[position] if position < len(text) else words[-1]
        feeds["position"][...] = position
        feeds["total"][...] = position + 1
        words.append(int(infer()[0].argmax()))
    return words


def tokens_per_second(infer: Inference, feeds: Feeds, text: list[int]) -> float:
    start = time.perf_counter()
    predict(infer, feeds, text)
    return TOKENS / (time.perf_counter() - start)


def benchmark(path: Path, threads: int, options: argparse.Namespace) -> Row:
    feeds: Feeds = {
        "token": np.zeros((1, 1), np.int64),
        "position": np.zeros(1, np.int32),
        "total": np.ones((), np.int32),
    }
    model = Model(path, feeds)
    theirs = start_bound_onnxruntime(model, threads)
    expected = predict(theirs, feeds, PROMPT)
    text = PROMPT + expected[len(PROMPT) - 1 :]
    with tempfile.TemporaryDirectory() as scratch:
        flags = ["--state", "past.*=present.*", *options.flags]
        bundle = compile_bundle(options.ingot, Model(path, {}), threads, flags, Path(scratch))
        weights = (bundle.folder / "model.weights.bin").stat().st_size
        with start_ingot(bundle, model) as ours:
            agreement = np.mean(np.equal(predict(ours, feeds, text), expected))
            if agreement < LEAST_AGREEMENT:
                raise SystemExit(f"{path.stem}: Ingot predicts ONNX Runtime's word only {agreement:.0%} of the time")
            turns = [[tokens_per_second(x, feeds, text) for x in (ours, theirs)] for _ in range(options.rounds)]
    speed, peer = map(statistics.median, zip(*turns, strict=True))
    figures = [f"{speed:.1f}", f"{peer:.1f}", f"{speed / peer:.2f}x", f"{agreement:.1%}"]
    return [path.stem, str(threads), *figures, f"{bundle.compile_seconds:.1f}", f"{weights / 1e6:.0f}"]
