"""Prints the tables of forests in docs/performance.md: beside ONNX Runtime here, and emlearn on a Cortex-M4."""

import argparse
import copy
import itertools
import re
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import emlearn
import numpy as np
from engines import Inference, compile_bundle, start_ingot, start_onnxruntime
from models import Array, Model
from skl2onnx import to_onnx
from sklearn import datasets, ensemble
from sklearn.base import is_classifier
from tables import Row, print_table, processor

HERE = Path(__file__).resolve().parent
BOARD = HERE.parent / "examples" / "digits"
GCC = ["arm-none-eabi-gcc", "-O2", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-ffunction-sections", "-fdata-sections"]
QEMU = [
    "qemu-system-arm",
    "-M",
    "mps2-an386",
    "-display",
    "none",
    "-monitor",
    "none",
    "-serial",
    "none",
    "-semihosting",
]
WAIT_STATES = (0, 5)
MEASURED_ROWS = 40


@dataclass(frozen=True)
class Recipe:
    data: str
    estimator: Any

    def __str__(self) -> str:
        return f"{self.data}, {self.estimator.n_estimators} x `{type(self.estimator).__name__}`"


HOST = [
    Recipe("wine", ensemble.RandomForestClassifier(100)),
    Recipe("digits", ensemble.RandomForestClassifier(100)),
    Recipe("diabetes", ensemble.RandomForestRegressor(100)),
    Recipe("breast_cancer", ensemble.GradientBoostingClassifier(n_estimators=100)),
]
FIRMWARE = [
    Recipe("wine", ensemble.RandomForestClassifier(100)),
    Recipe("breast_cancer", ensemble.RandomForestClassifier(100)),
    Recipe("digits", ensemble.RandomForestClassifier(100)),
    Recipe("diabetes", ensemble.RandomForestRegressor(100, max_depth=6)),
    Recipe("digits", ensemble.RandomForestClassifier(20)),
]


@dataclass(frozen=True)
class Trained:
    estimator: Any
    path: Path
    rows: Array
    """Those that it was not trained on."""

    @property
    def splits(self) -> int:
        return sum(tree.tree_.node_count // 2 for tree in np.ravel(self.estimator.estimators_))


def train(recipe: Recipe, folder: Path) -> Trained:
    x, y = getattr(datasets, f"load_{recipe.data}")(return_X_y=True)
    x, order = x.astype(np.float32), np.random.default_rng(0).permutation(len(x))
    unseen, seen = np.split(order, [len(x) // 4])
    estimator = recipe.estimator.set_params(random_state=0).fit(x[seen], y[seen])
    # Otherwise most of ONNX Runtime's time would go into making dictionaries.
    options = {"zipmap": False} if is_classifier(estimator) else None
    (folder / "model.onnx").write_bytes(to_onnx(estimator, x[:1], options=options).SerializeToString())
    return Trained(estimator, folder / "model.onnx", x[unseen])


def seconds_each(infer: Inference, change_rows: Callable[[], None]) -> float:
    total, calls = 0.0, 0
    while total < 0.02:
        change_rows()
        start = time.perf_counter()
        infer()
        total, calls = total + time.perf_counter() - start, calls + 1
    return total / calls


def host_cells(ingot: Path, trained: Trained, batch: int, folder: Path) -> Row:
    """Each call has other rows, so that no processor learns the branches."""
    random = np.random.default_rng(0)
    batches = itertools.cycle([random.choice(trained.rows, batch) for _ in range(max(4, 500 // batch))])
    model = Model(trained.path, {"X": next(batches)})
    with start_ingot(compile_bundle(ingot, model, 1, [], folder), model) as ours:
        theirs = start_onnxruntime(model, 1)
        for actual, expected in zip(ours(), theirs(), strict=True):
            np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
        rounds = [
            [seconds_each(x, lambda: model.feeds.update(X=next(batches))) for x in (ours, theirs)] for _ in range(7)
        ]
    mine, peer = (statistics.median(times) for times in zip(*rounds, strict=True))
    return [f"{mine / batch * 1e6:.2f}", f"{mine / peer:.2f}"]


def host(ingot: Path, scratch: Path) -> None:
    rows = []
    for recipe in HOST:
        trained = train(recipe, scratch)
        cells = [host_cells(ingot, trained, batch, Path(tempfile.mkdtemp(dir=scratch))) for batch in (1, 1000)]
        rows.append([str(recipe), f"{trained.splits:,}", *cells[0], *cells[1]])
    print(f"\n{processor()}")
    print_table(["forest", "splits", "1 row, µs", "ratio", "1,000 rows, µs each", "ratio"], rows)


def ingot_source(ingot: Path, trained: Trained, folder: Path, *flags: str) -> str:
    command = [str(ingot), "compile", str(trained.path), "-o", str(folder), "--name", "model", "--target", "cortex-m4"]
    subprocess.run([*command, "--wrapper", *flags], check=True, capture_output=True)
    output = "(int32_t)model_output_label" if is_classifier(trained.estimator) else "model_output"
    return f"""#include "model_instance.c"
        typedef float Feature;
        #define FEATURES model_input
        float predict(void) {{ model_run(); return {output}[0]; }}"""


def emlearn_source(estimator: Any, method: str, dtype: str) -> str:
    count = estimator.n_features_in_
    return f"""{emlearn.convert(estimator, method=method, dtype=dtype).save(name="forest")}
        typedef {dtype} Feature;
        Feature FEATURES[{count}];
        float predict(void) {{ return forest_predict(FEATURES, {count}); }}"""


def in_integers(trained: Trained) -> Trained:
    """The forest and its rows with each feature scaled to int16, unless all are whole numbers already."""
    whole = np.array_equal(trained.rows, trained.rows.round())
    scales = np.ones(trained.rows.shape[1]) if whole else 8000 / np.abs(trained.rows).max(axis=0)
    estimator = copy.deepcopy(trained.estimator)
    for tree in (member.tree_ for member in estimator.estimators_):
        tests = tree.feature >= 0
        tree.threshold[tests] = np.floor(tree.threshold[tests] * scales[tree.feature[tests]]) + 1
    return Trained(estimator, trained.path, np.floor(trained.rows * scales))


def run_firmware(ingot: Path, source: str, trained: Trained, expected: Array, folder: Path) -> list[float]:
    """Gives the modelled cycles of a row at each of WAIT_STATES, and the bytes of flash."""
    rows = trained.rows[:MEASURED_ROWS]
    table = ",\n".join("{" + ", ".join(map(float.hex, map(float, row))) + "}" for row in rows)
    (folder / "predict.c").write_text(f"""{source}
        static const Feature rows[][{rows.shape[1]}] = {{{table}}};
        void loadRow(int row) {{ for (int i = 0; i < {rows.shape[1]}; ++i) FEATURES[i] = rows[row][i]; }}""")

    def gcc(*arguments: str | Path) -> None:
        subprocess.run([*GCC, *arguments], cwd=folder, check=True)

    gcc("-w", "-I", emlearn.includedir, "-c", "predict.c")
    objects = sorted(folder.glob("*.o"))
    link: list[str | Path] = [
        "-nostartfiles",
        "--specs=nano.specs",
        "--specs=rdimon.specs",
        "-Wl,--gc-sections",
        *objects,
    ]
    gcc(*link, "-Wl,-e,predict", "-o", "alone.elf")
    sizes = subprocess.check_output(["arm-none-eabi-size", folder / "alone.elf"], text=True).splitlines()[1].split()
    gcc(
        *link,
        f"-DROWS={len(rows)}",
        HERE / "forests.c",
        BOARD / "startup.c",
        "-T",
        BOARD / "mps2-an386.ld",
        "-o",
        "run.elf",
    )

    figures = []
    plugin = next(ingot.resolve().parent.rglob("libingot-cycles.so"))
    for wait_states in WAIT_STATES:
        # A `Request` of src/cycles/board.h: a Cortex-M4 with the STM32L4R5's flash, all of which holds constants.
        (folder / "request").write_bytes(struct.pack("5I?3I", 3, wait_states, 16, 1024, 256, True, 0, 4 << 20, 2))
        command = [*QEMU, "-kernel", "run.elf", "-plugin", f"{plugin},request=request"]
        printed = subprocess.check_output(command, cwd=folder, text=True)
        results = np.array([int(word) for word in re.findall(r"-?\d+", printed)]) / 1000
        # emlearn rounds its thresholds, and tests `<` where scikit-learn tests `<=`.
        share, error = (1, 1e-4) if (folder / "model.o").exists() else (0.9, 0.05)
        if np.isclose(results, expected, rtol=error, atol=0).mean() < share:
            raise SystemExit(f"the program in {folder.name} does not predict what scikit-learn does")
        figures.append(struct.unpack("2q", (folder / "request").read_bytes())[0] / len(rows))
    return [*figures, int(sizes[0]) + int(sizes[1])]


def firmware_rows(ingot: Path, recipe: Recipe, scratch: Path) -> list[Row]:
    trained = train(recipe, scratch)
    integers, expected = in_integers(trained), trained.estimator.predict(trained.rows[:MEASURED_ROWS])
    builds: list[tuple[str, Trained, Callable[[Path], str]]] = [
        ("Ingot", trained, lambda folder: ingot_source(ingot, trained, folder)),
        (
            "Ingot, `--optimize size`",
            trained,
            lambda folder: ingot_source(ingot, trained, folder, "--optimize", "size"),
        ),
        ("emlearn, inline, float", trained, lambda _: emlearn_source(trained.estimator, "inline", "float")),
        ("emlearn, inline, int16", integers, lambda _: emlearn_source(integers.estimator, "inline", "int16_t")),
        ("emlearn, loadable, int16", integers, lambda _: emlearn_source(integers.estimator, "loadable", "int16_t")),
    ]
    rows: list[Row] = []
    for name, forest, source in builds:
        folder = Path(tempfile.mkdtemp(prefix=re.sub(r"\W+", "_", name), dir=scratch))
        figures = run_firmware(ingot, source(folder), forest, expected, folder)
        rows.append(["" if rows else f"{recipe}, {trained.splits:,} splits", name, *(f"{x:,.0f}" for x in figures)])
    return rows


def firmware(ingot: Path, scratch: Path) -> None:
    rows = [row for recipe in FIRMWARE for row in firmware_rows(ingot, recipe, scratch)]
    heading = ["forest", "code", "modelled cycles", f"with {WAIT_STATES[1]} wait states", "flash"]
    print_table(heading, rows, text_columns=2)


def compiling(ingot: Path, scratch: Path) -> None:
    rows = []
    for trees in (50, 500):
        trained = train(Recipe("digits", ensemble.RandomForestClassifier(trees)), scratch)
        command = [
            sys.executable,
            str(HERE / "measure.py"),
            str(ingot),
            "compile",
            str(trained.path),
            "-o",
            str(scratch / "out"),
        ]
        seconds = [subprocess.check_output([*command, "--target", x]).split()[2] for x in ("host", "cortex-m4")]
        rows.append([f"{trees:,}", f"{trained.splits:,}", *(f"{float(x):.2f}" for x in seconds)])
    print_table(["trees", "splits", "`host`, s", "`cortex-m4`, s"], rows, text_columns=0)


TABLES = {table.__name__: table for table in (host, firmware, compiling)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--ingot", type=Path, default=HERE.parent / "build" / "ingot")
    arguments = parser.parse_args()
    for name in arguments.tables:
        with tempfile.TemporaryDirectory() as folder:
            TABLES[name](arguments.ingot, Path(folder))
