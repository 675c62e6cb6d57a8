"""Prints the table of log-mel front ends in docs/performance.md, as Markdown."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import onnx
from compare import check_outputs, race
from engines import compile_bundle, start_ingot, start_onnxruntime
from firmware import measure
from models import Model
from public import PublicModel
from tables import Row, print_table, processor

RATE, STEP, BANDS = 16000, 320, 40


def log_mel(folder: Path, length: int, samples: int) -> Model:
    frames = (samples - length) // STEP + 1
    model = onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["" : 18]>
        log_mel (float[1, {samples}, 1] x) => (float[1, {frames}, {BANDS}] y)
        <int64 step = {{{STEP}}}, int64[1] parts = {{3}}, float floor = {{1e-6}}> {{
            bins = STFT(x, step, window)
            powers = ReduceSumSquare<keepdims = 0>(bins, parts)
            sums = MatMul(powers, filters)
            audible = Add(sums, floor)
            y = Log(audible)
        }}""")
    edges = np.geomspace(700, 700 + RATE / 2, BANDS + 2) - 700
    bands = [np.interp(np.fft.rfftfreq(length, 1 / RATE), edges[i : i + 3], [0, 1, 0]) for i in range(BANDS)]
    for name, values in {"window": np.hanning(length), "filters": np.stack(bands, axis=1)}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype(np.float32), name))
    path = folder / f"log_mel_{length}_{samples}.onnx"
    onnx.save(model, path)
    return Model(path, {"x": np.random.default_rng(0).uniform(-1, 1, (1, samples, 1)).astype(np.float32)})


def row(length: int, folder: Path, options: argparse.Namespace) -> Row:
    frame, second = log_mel(folder, length, length), log_mel(folder, length, RATE)
    m4, m55 = (
        measure(options.ingot, PublicModel(frame.path, ()), core, "", "") for core in ("cortex-m4", "cortex-m55")
    )
    frugal = measure(options.ingot, PublicModel(second.path, ()), "cortex-m4", "--optimize ram", "")
    with start_ingot(compile_bundle(options.ingot, second, 1, [], folder / str(length)), second) as ours:
        entrants = {("Ingot", 1): ours, ("ONNX Runtime", 1): start_onnxruntime(second, 1)}
        check_outputs(second.path.stem, entrants, [1])
        seconds = race(entrants, options.rounds)
    counts = [m4.instructions, m4.modelled_cycles, m55.modelled_cycles, m4.flash, frugal.ram]
    ratio = seconds["Ingot", 1] / seconds["ONNX Runtime", 1]
    return [str(length), *(f"{count:,}" for count in counts), f"{ratio:.3f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lengths", nargs="*", type=int, default=[400, 480, 512])
    parser.add_argument("--rounds", type=int, default=5, help="the turns that each engine takes")
    parser.add_argument("--ingot", type=Path, default=Path(__file__).resolve().parents[1] / "build" / "ingot")
    options = parser.parse_args()
    print(processor(), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        rows = [row(length, Path(folder), options) for length in options.lengths]
    heading = ["M4 instructions", "M4 modelled cycles", "M55 modelled cycles", "M4 flash", "M4 RAM, a second"]
    print_table(["frame", *heading, "desktop time over ONNX Runtime's, a second"], rows)


if __name__ == "__main__":
    main()
