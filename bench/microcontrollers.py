"""Prints the Cortex-M tables of README.md and docs/performance.md, as Markdown."""

import argparse
from statistics import geometric_mean

from firmware import Figures, check_outputs, measure
from public import PublicModel, ask, find_models, parser_for, read_rows
from tables import Row, print_table

M4, M55, M0PLUS = CORES = ["cortex-m4", "cortex-m55", "cortex-m0plus"]
# The flash of the boards that hold the records. The rest of it is as `ingot profile` assumes.
RECORD_CHIPS = {M4: "--wait-states 5", M0PLUS: "--wait-states 2", M55: ""}
OUT_OF_RESET = "--wait-states 5 --flash-width 8 --no-prefetch"

Recorded = dict[tuple[str, str], dict[str, str]]


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.ingot = options.ingot
        self.peer, self.records = (
            {(row["core"], row["model"]): row for row in read_rows(options.data / file)}
            for file in ("tflite_micro.csv", "records.csv")
        )
        self.models = find_models(options, {name for _, name in self.peer})

    def figures(self, model: PublicModel, core: str, flags: str = "", chip: str | None = None) -> Figures:
        return measure(self.ingot, model, core, flags, RECORD_CHIPS[core] if chip is None else chip)

    def listed(self, recorded: Recorded, core: str, suffix: str = "") -> list[PublicModel]:
        return [model for model in self.models if (core, model.name) in recorded and model.name.endswith(suffix)]

    def against_peer(self, model: PublicModel, core: str, figure: str, flags: str = "") -> float:
        ours: int = getattr(self.figures(model, core, flags), figure)
        return ours / int(self.peer[core, model.name][figure])

    def mean(self, core: str, suffix: str, figure: str, flags: str = "") -> str:
        ratios = [self.against_peer(model, core, figure, flags) for model in self.listed(self.peer, core, suffix)]
        return f"{geometric_mean(ratios):.3f}" if ratios else ""


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def records(bench: Bench) -> None:
    models = bench.listed(bench.records, M4)

    def row(core: str, title: str, cycles: dict[str, int]) -> Row:
        ratios = {name: count / int(bench.records[core, name]["cycles"]) for name, count in cycles.items()}
        cells = [f"{ratios[model.name]:.2f}" if model.name in ratios else "" for model in models]
        return [code(core), title, *cells, f"{geometric_mean(ratios.values()):.2f}" if ratios else ""]

    def ours(core: str, title: str, flags: str = "", chip: str | None = None) -> Row:
        held = bench.listed(bench.records, core)
        return row(core, title, {m.name: bench.figures(m, core, flags, chip).modelled_cycles for m in held})

    peer = {model.name: bench.peer[M4, model.name]["modelled_cycles"] for model in models}
    rows = [
        ours(M4, "Ingot"),
        ours(M4, "Ingot, `--flash-limit 2M`", flags="--flash-limit 2M"),
        ours(M4, "Ingot, flash as it comes out of reset", chip=OUT_OF_RESET),
        row(M4, "TFLite Micro", {name: int(count) for name, count in peer.items() if count}),
        ours(M0PLUS, "Ingot"),
    ]
    print_table(["core", "code", *(code(model.name) for model in models), "geometric mean"], rows, text_columns=2)


def cycles(bench: Bench) -> None:
    rows = []
    for core in CORES:
        for model in bench.listed(bench.peer, core):
            record = bench.records.get((core, model.name), {}).get("cycles")
            peer = bench.peer[core, model.name]["modelled_cycles"]
            if record or peer:
                counts = [bench.figures(model, core).modelled_cycles, record, peer]
                rows.append([code(core), code(model.name), *(f"{int(n):,}" if n else "" for n in counts)])
    heading = ["core", "model", "Ingot, modelled", "the record, measured", "TFLite Micro, modelled"]
    print_table(heading, rows, text_columns=2)


def means(bench: Bench) -> None:
    builds = [(core, "int8", "") for core in CORES] + [
        (M4, "f32", ""),
        (M55, "f32", ""),
        (M4, "int8", "--optimize ram"),
    ]
    rows = [
        [code(core), kind, code(flags), *(bench.mean(core, kind, f, flags) for f in ("instructions", "ram", "flash"))]
        for core, kind, flags in builds
    ]
    print_table(["core", "numbers", "flags", "instructions", "RAM", "flash"], rows, text_columns=3)


def instructions(bench: Bench) -> None:
    def cells(model: PublicModel, core: str) -> Row:
        if (core, model.name) not in bench.peer:
            return ["", ""]
        ours = bench.figures(model, core)
        return [f"{bench.against_peer(model, core, 'instructions'):.2f}", f"{ours.instructions / ours.macs:.2f}"]

    rows = [
        [code(model.name), f"{bench.figures(model, M4).macs:,}", *(x for core in CORES for x in cells(model, core))]
        for model in bench.models
    ]
    print_table(["model", "MACs", "M4", "per MAC", "M55", "per MAC", "M0+", "per MAC"], rows)


def variants(bench: Bench) -> None:
    columns = [(f, flags) for flags in ("--keep-dead-channels", "--optimize size") for f in ("instructions", "flash")]
    rows = [[code(core), *(bench.mean(core, "int8", *column) for column in columns)] for core in CORES]
    print_table(["core", *(f if f == "flash" else f"`{flags}`: {f}" for f, flags in columns)], rows)


def source(bench: Bench) -> None:
    """With --emit c, whose stack and code size belong to another compiler."""
    rows = []
    for core in CORES:
        ratios = []
        for model in bench.listed(bench.peer, core, "int8"):
            flags = ["--target", core, "--emit", "c"]
            check_outputs(bench.ingot, model, *flags)
            ours = ask(bench.ingot, "profile", model, *flags)["cost"]
            ratios.append(ours / int(bench.peer[core, model.name]["instructions"]))
        if ratios:
            rows.append([code(core), f"{geometric_mean(ratios):.3f}", f"{max(ratios):.2f}"])
    print_table(["core", "`--emit c`: instructions", "worst"], rows)


def ram(bench: Bench) -> None:
    rows = []
    for model in bench.listed(bench.peer, M4):
        counts = [int(bench.peer[M4, model.name][figure]) for figure in ("ram", "instructions")]
        for ours in (bench.figures(model, M4), bench.figures(model, M4, "--optimize ram")):
            counts += [ours.ram, ours.instructions]
        rows.append([code(model.name), *(f"{count:,}" for count in counts)])
    builds = ["TFLite Micro", "Default", "`--optimize ram`"]
    print_table(["Model", *(cell for build in builds for cell in (f"{build}: RAM", "instructions"))], rows)


def limits(bench: Bench) -> None:
    """For the model that row loops slow most and the one that they save most, limits between the two sizes."""

    def change(model: PublicModel, figure: str) -> float:
        return bench.against_peer(model, M4, figure, "--optimize ram") / bench.against_peer(model, M4, figure)

    models = bench.listed(bench.records, M4)
    rows = []
    slowed, saved = max(models, key=lambda m: change(m, "instructions")), min(models, key=lambda m: change(m, "ram"))
    for model in dict.fromkeys([slowed, saved]):
        most, least = bench.figures(model, M4).ram, bench.figures(model, M4, "--optimize ram").ram
        for share in (2, 4, 8):
            limit = least + (most - least) // share
            ours = bench.figures(model, M4, f"--ram-limit {limit}")
            rows.append([code(model.name), *(f"{count:,}" for count in (limit, ours.ram, ours.instructions))])
    print_table(["Model", "Limit", "RAM", "Instructions"], rows)


def estimates(bench: Bench) -> None:
    rows = []
    for core in CORES:
        figures = [bench.figures(model, core) for model in bench.listed(bench.peer, core, "int8")]
        if errors := [ours.estimated_cycles / ours.modelled_cycles - 1 for ours in figures]:
            rows.append([code(core), f"{min(errors):+.0%} to {max(errors):+.0%}"])
    print_table(["core", "the report against the profile"], rows)


TABLES = {
    table.__name__: table for table in (records, cycles, means, instructions, variants, source, ram, limits, estimates)
}

if __name__ == "__main__":
    arguments = parser_for(__doc__, list(TABLES)).parse_args()
    measured = Bench(arguments)
    for table in arguments.tables:
        TABLES[table](measured)
