"""Times Ingot on one core beside the fastest peer, and prints the tables of docs/performance.md as Markdown.

`public` takes the folder's models. `imagenet` makes its own, from graphs in the `onnx` package.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from compare import TOLERANCE, largest_error
from engines import PEERS, Inference, compile_bundle, start_ingot, start_litert, start_onnxruntime
from models import IMAGENET, Feeds, Model, from_file, with_seeded_weights
from public import PublicModel, ask_with_inputs, find_models, parser_for, seeded_feeds
from tables import Row, print_table, processor

TURN_SECONDS = 0.04
SHORTEST_PEER_SECONDS = 20e-6  # Below that, the call through Python counts for too much.

Seconds = dict[str, float]


def fixed_feeds(model: PublicModel) -> Feeds:
    """The inputs that are constants for Ingot."""
    pairs = (model.flags[i + 1].split("=") for i, flag in enumerate(model.flags) if flag == "--input-value")
    return {name: np.array(int(value)) for name, value in pairs}


def start_peers(model: Model) -> dict[str, Inference]:
    started = {}
    for name, start in ({"LiteRT": start_litert} if model.path.suffix == ".tflite" else PEERS).items():
        try:
            started[name] = start(model, 1)
            started[name]()
        except Exception as error:
            started.pop(name, None)
            print(f"{name} cannot run {model.path.name}: {error}", file=sys.stderr)
    if not started:
        raise SystemExit(f"no peer runs {model.path}")
    return started


def mean_seconds(infer: Inference) -> float:
    infer()
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < TURN_SECONDS or calls == 0:
        infer()
        calls += 1
    return elapsed / calls


def best_turns(entrants: dict[str, Inference], rounds: int) -> Seconds:
    turns = [{name: mean_seconds(infer) for name, infer in entrants.items()} for _ in range(rounds)]
    return {name: min(turn[name] for turn in turns) for name in entrants}


def race_public(public: PublicModel, options: argparse.Namespace, scratch: Path) -> Seconds:
    model = Model(public.path, seeded_feeds(options.ingot, public))
    # The peers round quantised layers in ways of their own, so the interpreter is the judge.
    ask_with_inputs(options.ingot, "verify", public)
    bundle = compile_bundle(options.ingot, Model(public.path, {}), 1, list(public.flags), scratch / "bundle")
    with start_ingot(bundle, model) as ours:
        peers = start_peers(Model(model.path, model.feeds | fixed_feeds(public)))
        return best_turns({"Ingot": ours, **peers}, options.rounds)


def race_imagenet(public: PublicModel, options: argparse.Namespace, scratch: Path) -> Seconds:
    model = from_file(public.path)
    with start_ingot(compile_bundle(options.ingot, model, 1, [], scratch), model) as ours:
        if not (error := largest_error(ours(), start_onnxruntime(model, 1)())) <= TOLERANCE:
            raise SystemExit(f"{public.name}: Ingot differs from ONNX Runtime by {error:.2g}")
        return best_turns({"Ingot": ours, **start_peers(model)}, options.rounds)


def print_results(results: dict[str, Seconds], unit: str, per_second: float) -> None:
    rows: list[Row] = []
    counted = []
    for name, seconds in results.items():
        ours = seconds.pop("Ingot")
        peer, theirs = min(seconds.items(), key=lambda item: item[1])
        rows.append([f"`{name}`", peer, *(f"{x * per_second:,.1f}" for x in (theirs, ours)), f"{theirs / ours:.2f}"])
        if theirs >= SHORTEST_PEER_SECONDS:
            counted.append(theirs / ours)
    if counted:
        summaries = {"geometric mean": statistics.geometric_mean(counted), "median": statistics.median(counted)}
        rows += [[f"**{title}** of {len(counted)}", "", "", "", f"**{x:.2f}**"] for title, x in summaries.items()]
    print_table(["model", "fastest peer", f"its time, {unit}", f"Ingot, {unit}", "speed-up"], rows, text_columns=2)


def main() -> None:
    parser = parser_for(__doc__, ["public", "imagenet"])
    parser.add_argument("--rounds", type=int, default=9, help="the turns that each engine takes")
    options = parser.parse_args()
    print(processor(), flush=True)
    for table in options.tables:
        with tempfile.TemporaryDirectory() as scratch:
            if table == "public":
                results = {
                    m.name: race_public(m, options, Path(tempfile.mkdtemp(dir=scratch))) for m in find_models(options)
                }
                print_results(results, "µs", 1e6)
            else:
                models = (PublicModel(with_seeded_weights(name, Path(scratch))) for name in IMAGENET)
                print_results({m.name: race_imagenet(m, options, Path(scratch) / m.name) for m in models}, "ms", 1e3)


if __name__ == "__main__":
    main()
