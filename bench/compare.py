"""Times Ingot beside ONNX Runtime and OpenVINO at batch 1, and prints the results as Markdown tables.

All take turns in one process, so compare the figures of one run with each other and with no other run's.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import models
import numpy as np
import tokens
from engines import PEERS, Bundle, Inference, compile_bundle, start_ingot
from models import Array, Model
from tables import Row, print_table, processor

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = "ONNX Runtime"
TOLERANCE = 1e-4  # Of an output's largest magnitude.
TURN_SECONDS = 0.25
REST_SECONDS = 0.1  # For the threads of the last turn to stop spinning.

Entrant = tuple[str, int]  # An engine and its threads.


def largest_error(actual: list[Array], expected: list[Array]) -> float:
    errors = [
        np.abs(x.astype(np.float64) - y).max(initial=0) / (np.abs(y.astype(np.float64)).max(initial=0) or 1)
        for x, y in zip(actual, expected, strict=True)
    ]
    return float(np.max(errors))


def check_outputs(name: str, entrants: dict[Entrant, Inference], threads: list[int]) -> float:
    """Gives Ingot's error, which must not depend on the threads."""
    expected = entrants[REFERENCE, threads[0]]()
    ours = [output.copy() for output in entrants["Ingot", threads[0]]()]
    for (engine, count), infer in entrants.items():
        outputs = infer()
        if not (error := largest_error(outputs, expected)) <= TOLERANCE:
            raise SystemExit(f"{name}: {engine} on {count} threads differs from {REFERENCE} by {error:.2g}")
        if engine == "Ingot" and not all(map(np.array_equal, outputs, ours)):
            raise SystemExit(f"{name}: Ingot's results on {count} threads differ from those on {threads[0]}")
    return largest_error(ours, expected)


def take_turn(infer: Inference) -> float:
    time.sleep(REST_SECONDS)
    infer()
    marks = [time.perf_counter()]
    while len(marks) <= 3 or marks[-1] - marks[0] < TURN_SECONDS:
        infer()
        marks.append(time.perf_counter())
    return float(np.median(np.diff(marks)))


def race(entrants: dict[Entrant, Inference], rounds: int) -> dict[Entrant, float]:
    """For each entrant, the median over its turns of a turn's median latency."""
    turns = [{entrant: take_turn(infer) for entrant, infer in entrants.items()} for _ in range(rounds)]
    return {entrant: statistics.median(turn[entrant] for turn in turns) for entrant in entrants}


def latency_rows(name: str, seconds: dict[Entrant, float], threads: list[int]) -> list[Row]:
    def cell(engine: str, count: int) -> str:
        gain = seconds[engine, threads[0]] / seconds[engine, count]
        return f"{seconds[engine, count] * 1e3:.4g}" + (f" ({gain:.2f}x)" if count != threads[0] else "")

    def lead(count: int) -> str:
        return f"{min(seconds[peer, count] for peer in PEERS) / seconds['Ingot', count]:.2f}x"

    return [[name, str(n), *(cell(engine, n) for engine in ["Ingot", *PEERS]), lead(n)] for n in threads]


def compile_row(name: str, model: Model, bundle: Bundle, error: float) -> Row:
    file, peak = (f"{size / 1e6:.0f}" for size in (model.path.stat().st_size, bundle.compile_bytes))
    return [name, str(bundle.threads), file, f"{bundle.compile_seconds:.1f}", peak, f"{error:.1e}"]


def benchmark(model: Model, options: argparse.Namespace) -> tuple[list[Row], list[Row]]:
    name = model.path.stem
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bundles = [compile_bundle(options.ingot, model, n, options.flags, scratch / str(n)) for n in options.threads]
        entrants: dict[Entrant, Inference] = {}
        for bundle in bundles:
            entrants["Ingot", bundle.threads] = stack.enter_context(start_ingot(bundle, model))
            entrants |= {(peer, bundle.threads): start(model, bundle.threads) for peer, start in PEERS.items()}
        error = check_outputs(name, entrants, options.threads)
        seconds = race(entrants, options.rounds)
    return latency_rows(name, seconds, options.threads), [compile_row(name, model, b, error) for b in bundles]


def thread_counts(text: str) -> list[int]:
    return sorted({int(count) for count in text.split(",")})


def main() -> None:
    names = [*models.NAMED, *models.DECODERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=names, help=f"{', '.join(names)} or ONNX files")
    parser.add_argument("--threads", type=thread_counts, default=[1, 2], help="as in 1,2 (the default)")
    parser.add_argument("--rounds", type=int, default=7, help="the turns that each engine takes")
    parser.add_argument("--flags", type=shlex.split, default=[], help="for `ingot compile`")
    parser.add_argument("--ingot", type=Path, default=ROOT / "build" / "ingot")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "models", help="keeps the downloaded models")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    ours = subprocess.check_output([options.ingot, "--version"], text=True).split()[-1]
    print(f"{processor()}; load average {os.getloadavg()[0]:.1f}")
    print(f"Ingot {ours}, ONNX Runtime {version('onnxruntime')}, OpenVINO {version('openvino')}", flush=True)
    latencies, compilations, decodings = [], [], []
    for name in options.models:
        if name in models.DECODERS:
            decodings += [tokens.benchmark(models.DECODERS[name](options.folder), n, options) for n in options.threads]
            continue
        model = models.NAMED[name](options.folder) if name in models.NAMED else models.from_file(Path(name))
        latency, compilation = benchmark(model, options)
        latencies += latency
        compilations += compilation
    if latencies:
        print_table(["model", "threads", *(f"{e}, ms" for e in ["Ingot", *PEERS]), "over the faster peer"], latencies)
        print_table(["model", "threads", "file, MB", "compile, s", "peak, MB", "largest error"], compilations)
    if decodings:
        print_table(tokens.COLUMNS, decodings)


if __name__ == "__main__":
    main()
