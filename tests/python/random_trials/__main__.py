"""Holds compiled code against ONNX Runtime or LiteRT, and the interpreter, on many random graphs."""

import argparse
import shutil
import sys
from collections import Counter, defaultdict
from pathlib import Path

from .onnx_cases import onnx_case
from .setting import draw_setting
from .tflite_cases import tflite_case
from .trial import Fault, Trial

BUILD = Path(__file__).resolve().parents[3] / "build"
FORMATS = {"onnx": onnx_case, "tflite": tflite_case}


def main() -> int:
    parser = argparse.ArgumentParser(prog="random_trials", description=__doc__)
    parser.add_argument("format", choices=FORMATS)
    parser.add_argument("--first", type=int, default=0, help="the first graph's seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--emulated", type=float, default=0.1, help="the share of graphs that run on an emulator")
    parser.add_argument("--ingot", type=Path, default=BUILD / "ingot")
    parser.add_argument("--folder", type=Path, default=BUILD / "random-trials", help="keeps the graphs that fail")
    options = parser.parse_args()

    counts, operators = defaultdict[str, Counter[str]](Counter), Counter[str]()
    verified = faults = 0
    for seed in range(options.first, options.first + options.count):
        case, folder = FORMATS[options.format](seed), options.folder / f"{options.format}-{seed}"
        trial = Trial(options.ingot.resolve(), case, draw_setting(case, seed, options.emulated), folder)
        try:
            trial.run()
            shutil.rmtree(folder)
        except Fault as fault:
            print(f"{folder}: {str(fault).strip()}", flush=True)
            faults += 1
        counts["targets"][trial.setting.target] += 1
        counts["flags"].update(
            {*trial.setting.without("model").flags, *(flag[2:].split("=")[0] for flag in case.flags)}
        )
        counts["refused, and tried without"].update(trial.refusals)
        verified += trial.setting.verifies
        operators.update(case.operators)

    for title, counter in counts.items():
        print(f"{title}:", ", ".join(f"{name} {count}" for name, count in counter.most_common()))
    print(f"{options.count} graphs with {operators.total()} nodes of {len(operators)} operators", end="; ")
    print(f"{verified} also held against the interpreter; {faults} failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
