"""The public models and the recorded figures of data/, and the command that is measured."""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class PublicModel:
    path: Path
    flags: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.path.stem


def parser_for(description: str | None, tables: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="of the models, named as in bench/data/models.csv")
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--data", type=Path, default=HERE / "data", help="another folder of such lists")
    parser.add_argument("--ingot", type=Path, default=HERE.parent / "build" / "ingot")
    return parser


def read_rows(file: Path) -> list[dict[str, str]]:
    with file.open(encoding="utf-8-sig", newline="") as text:
        return list(csv.DictReader(text))


def find_models(options: argparse.Namespace, wanted: set[str] | None = None) -> list[PublicModel]:
    """Those that the folder has. The others are named on standard error."""
    found = []
    for row in read_rows(options.data / "models.csv"):
        model = PublicModel(options.folder / row["file"], tuple(row["flags"].split()))
        if wanted is not None and model.name not in wanted:
            continue
        if model.path.is_file():
            found.append(model)
        else:
            print(f"{model.path} is left out; it is published at {row['published']}", file=sys.stderr)
    if not found:
        raise SystemExit(f"{options.folder} has none of the models")
    return found


def ask(ingot: Path, command: str, model: PublicModel, *flags: str | Path) -> Any:
    """What the command prints with --json."""
    done = subprocess.run([ingot, command, model.path, *model.flags, *flags, "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(f"ingot {command} {model.path}: {done.stderr or done.stdout}")
    return json.loads(done.stdout)


@cache
def seeded_feeds(ingot: Path, model: PublicModel) -> dict[str, NDArray[Any]]:
    random, feeds = np.random.default_rng(0), {}
    for port in ask(ingot, "inspect", model)["inputs"]:
        dtype = np.dtype(port["dtype"])
        low, high = (-1, 1) if dtype.kind == "f" else (0, 100)
        feeds[port["name"]] = random.uniform(low, high, port["shape"]).astype(dtype)
    return feeds


def ask_with_inputs(ingot: Path, command: str, model: PublicModel, *flags: str) -> Any:
    with tempfile.NamedTemporaryFile(suffix=".npz") as file:
        np.savez(file.name, *seeded_feeds(ingot, model).values())
        return ask(ingot, command, model, "--input", file.name, *flags)
