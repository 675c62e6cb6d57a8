"""Prints the tables on quantising in docs/performance.md, as Markdown.

The folder has the float models of bench/data/quantizers.csv, each with NAME.calibration.npz and NAME.evaluation.npz.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from public import PublicModel, ask, parser_for, read_rows
from tables import print_table

PEERS = ["ONNX Runtime", "NNCF", "AIMET", "TFLite"]

Listed = list[tuple[PublicModel, dict[str, str]]]


def quantizing(model: PublicModel) -> list[str | Path]:
    return ["--quantize", "int8", "--calibration", model.path.with_suffix(".calibration.npz")]


def evaluate(ingot: Path, model: PublicModel, *flags: str | Path) -> list[NDArray[np.float64]]:
    samples = model.path.with_suffix(".evaluation.npz")
    steps = len(next(iter(np.load(samples).values())))
    with tempfile.TemporaryDirectory() as folder:
        outputs = ask(ingot, "run", model, "-i", samples, "--steps", str(steps), "-o", folder, *flags)["outputs"]
        return [np.load(output["file"]).astype(np.float64) for output in outputs]


def errors(options: argparse.Namespace, models: Listed) -> None:
    rows = []
    for model, listed in models:
        exact = evaluate(options.ingot, model)
        rounded = evaluate(options.ingot, model, *quantizing(model), "--float-inputs", "--float-outputs")
        snr = np.mean([10 * np.log10(np.sum(x**2) / np.sum((x - y) ** 2)) for x, y in zip(exact, rounded, strict=True)])
        peers = [f"{float(listed[peer]):.1f}" if listed[peer] else "" for peer in PEERS]
        best = max(float(listed[peer]) for peer in PEERS if listed[peer])
        rows.append([listed["title"], f"{snr:.1f}", *peers, f"{snr - best:+.1f}"])
    print_table(["model", "Ingot", *PEERS, "gain over the best"], rows)


def cycles_ram_flash(ingot: Path, model: PublicModel, *flags: str | Path) -> NDArray[np.float64]:
    with tempfile.TemporaryDirectory() as folder:
        bundle = ask(ingot, "compile", model, "-o", folder, *flags)
    return np.array([ask(ingot, "profile", model, *flags)["modelled_cycles"], bundle["ram"], bundle["flash"]], float)


def costs(options: argparse.Namespace, models: Listed) -> None:
    """For the models whose published int8 file is in the folder too."""
    rows = []
    for model, listed in models:
        published = PublicModel(options.folder / listed["int8"])
        for core in ("cortex-m4", "cortex-m0plus") if published.path.is_file() else ():
            ours = cycles_ram_flash(options.ingot, model, "--target", core, *quantizing(model))
            ratios = ours / cycles_ram_flash(options.ingot, published, "--target", core)
            rows.append([listed["title"], f"`{core}`", *(f"{ratio:.2f}" for ratio in ratios)])
    print_table(["model", "target", "modelled cycles", "RAM", "flash"], rows, text_columns=2)


def main() -> None:
    tables = {table.__name__: table for table in (errors, costs)}
    options = parser_for(__doc__, list(tables)).parse_args()
    models = []
    for listed in read_rows(options.data / "quantizers.csv"):
        model = PublicModel(options.folder / listed["file"], tuple(listed["flags"].split()))
        if model.path.is_file():
            models.append((model, listed))
        else:
            print(f"{model.path} is left out; it is published at {listed['published']}", file=sys.stderr)
    for name in options.tables:
        tables[name](options, models)


if __name__ == "__main__":
    main()
