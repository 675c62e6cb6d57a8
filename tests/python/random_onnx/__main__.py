"""Holds compiled code against ONNX Runtime and the interpreter, on many random ONNX graphs."""

import argparse
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import onnx

from .generate import generate
from .trial import Setting, try_case

BUILD = Path(__file__).resolve().parents[3] / "build"


def operators_of(graph: onnx.GraphProto) -> Iterator[str]:
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            yield from operators_of(attribute.g)


def main() -> int:
    parser = argparse.ArgumentParser(prog="random_onnx", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first graph's seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--emulated", type=float, default=0.1, help="the share of graphs that run under QEMU")
    parser.add_argument("--ingot", type=Path, default=BUILD / "ingot")
    parser.add_argument("--folder", type=Path, default=BUILD / "random-onnx", help="keeps the graphs that fail")
    options = parser.parse_args()

    targets, modes, operators = Counter[str](), Counter[str](), Counter[str]()
    verified = faults = 0
    for seed in range(options.first, options.first + options.count):
        case, setting = generate(seed), Setting.of(seed, options.emulated)
        folder = options.folder / str(seed)
        if fault := try_case(options.ingot.resolve(), case, setting, folder):
            print(f"{folder}: {fault.strip()}", flush=True)
            faults += 1
        else:
            shutil.rmtree(folder)
        targets[setting.target] += 1
        modes.update([setting.mode, *setting.extras])
        verified += setting.verifies
        operators.update(operators_of(case.model.graph))

    for title, counts in (("targets", targets), ("modes", modes)):
        print(f"{title}:", ", ".join(f"{name} {count}" for name, count in counts.most_common()))
    print(f"{options.count} graphs with {operators.total()} nodes of {len(operators)} operators", end="; ")
    print(f"{verified} also held against the interpreter; {faults} failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
