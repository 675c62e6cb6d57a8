"""What the benchmarks print."""

import os
import platform
from pathlib import Path

Row = list[str]


def print_table(heading: Row, rows: list[Row]) -> None:
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    print()
    for row in [heading, ["-" * width for width in widths], *rows]:
        print("| " + " | ".join(map(str.ljust, row, widths)) + " |")


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    model = f" (family {facts['cpu family']}, model {facts['model']})" if "cpu family" in facts else ""
    return f"{facts.get('model name', platform.machine())}{model}, {len(os.sched_getaffinity(0))} logical cores"
