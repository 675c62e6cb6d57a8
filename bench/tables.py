"""What the benchmarks print."""

import os
import platform
from pathlib import Path

Row = list[str]


def print_table(heading: Row, rows: list[Row], text_columns: int = 1) -> None:
    """The columns after those of text are of numbers."""
    rule = "|" + "---|" * text_columns + "--:|" * (len(heading) - text_columns)
    first, *others = ("| " + " | ".join(row) + " |" for row in [heading, *rows])
    print("", first, rule, *others, sep="\n", flush=True)


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    facts = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    model = f" (family {facts['cpu family']}, model {facts['model']})" if "cpu family" in facts else ""
    return f"{facts.get('model name', platform.machine())}{model}, {len(os.sched_getaffinity(0))} logical cores"
