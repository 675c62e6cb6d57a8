"""What can be said of Arm's application cores without one: instructions under QEMU, and llvm-mca's view of each tile.

It runs on another kind of processor, with Debian's qemu-user, gcc-aarch64-linux-gnu and llvm-22.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
from networks import Network, port
from onnx import TensorProto
from public import HERE, PublicModel, ask, find_models, parser_for, seeded_feeds
from tables import print_table

# The flags for each core, and the name of llvm-mca's model of it.
CORES = {
    "Raspberry Pi 4": (["--target", "raspberry-pi-4"], "cortex-a72"),
    "Raspberry Pi 5": (["--target", "raspberry-pi-5"], "cortex-a76"),
    "Neoverse N2, with i8mm": (["--target", "aarch64", "--cpu", "neoverse-n2"], "neoverse-n2"),
}
MODELS = ["kws_int8", "vww_int8", "resnet8_large_int8", "mobilenet_v1_025_uint8", "resnet8_f32", "vww_f32"]
MACS_OF_INSTRUCTION = {r"fmla": 4, r"smlal2?\s+v\d+\.4s": 4, r"sm(?:ul|la)l2?\s+v\d+\.8h": 8, r"sdot": 16, r"smmla": 32}
SIDE = 192


def instructions(options: argparse.Namespace, model: PublicModel, flags: list[str], plugin: Path) -> int:
    count, inputs = plugin.with_name("count"), plugin.with_name("inputs.npz")
    np.savez(inputs, *seeded_feeds(options.ingot, model).values())
    command = [options.ingot, "run", model.path, *model.flags, *flags, "--input", inputs]
    environment = os.environ | {"QEMU_PLUGIN": f"{plugin},to={count}"}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return int(count.read_text())


def print_instructions(options: argparse.Namespace, scratch: Path) -> None:
    plugin = scratch / "counter.so"
    source: list[str | Path] = [HERE / "instruction_counter.cpp", "-I", HERE.parent / "src"]
    subprocess.run(["g++", "-std=c++20", "-O2", "-shared", "-fPIC", *source, "-o", plugin], check=True)
    rows = []
    for model in find_models(options, set(options.models)):
        macs = ask(options.ingot, "inspect", model)["macs"]
        counts = [instructions(options, model, flags, plugin) for flags, _ in CORES.values()]
        rows.append([f"`{model.name}`", *(f"{macs / count:.1f}" for count in counts)])
    print_table(["MACs for each instruction", *CORES], rows)


def product(numbers: str) -> onnx.ModelProto:
    network, random = Network({}), np.random.default_rng(0)
    codes = random.integers(-127, 128, (SIDE, SIDE), np.int8)
    if numbers == "int8":
        network.add("MatMulInteger", ["x", network.constant("w", codes)], "y")
        return network.finish([port("x", SIDE, SIDE, kind=TensorProto.INT8)], [port("y", kind=TensorProto.INT32)])
    if numbers == "float32":
        network.add("MatMul", ["x", network.constant("w", codes.astype(np.float32))], "y")
    else:
        packed = network.constant("w", codes[:, ::2].astype(np.uint8).reshape(SIDE, -1, 16))
        scales = network.constant("scales", random.random((SIDE, SIDE // 32), np.float32))
        form = {"N": SIDE, "K": SIDE, "bits": 4, "block_size": 32, "accuracy_level": 4}
        network.add("com.microsoft.MatMulNBits", ["x", packed, scales], "y", **form)
    return network.finish([port("x", SIDE, SIDE)], [port("y")])


def macs_of(loop: str) -> int:
    return sum(macs * len(re.findall(pattern, loop)) for pattern, macs in MACS_OF_INSTRUCTION.items())


def widest_loop(assembly: str) -> str:
    """Of those that are one block, the one with the most multiplications."""
    loops = re.findall(r"^(\.LBB\w+):((?:(?!^\.LBB).)*?^\s+(?:b\.\w+\s|cbnz\s+\w+, )\1$)", assembly, re.M | re.S)
    return max((f"{label}:{body}\n" for label, body in loops), key=macs_of)


def modelled_rate(options: argparse.Namespace, model: Path, flags: list[str], cpu: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = [options.ingot, "compile", model, *flags, "--emit", "assembly", "--name", "model", "-o", folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        loop = widest_loop((Path(folder) / "model.s").read_text())
    trips = 100
    analysis = ["llvm-mca-22", "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={trips}"]
    cycles = int(re.findall(r"Total Cycles:\s+(\d+)", subprocess.check_output(analysis, input=loop, text=True))[0])
    commonest = statistics.mode(re.findall("|".join(MACS_OF_INSTRUCTION), loop)).split()[0].rstrip("2")
    return f"{trips * macs_of(loop) / cycles:.1f}, `{commonest.upper()}`"


def print_tiles(options: argparse.Namespace, scratch: Path) -> None:
    rows = []
    for numbers in ("float32", "int8", "4 bits in blocks"):
        model = scratch / "product.onnx"
        onnx.save(product(numbers), model)
        rows.append([numbers, *(modelled_rate(options, model, *core) for core in CORES.values())])
    print_table(["MACs for each modelled cycle", *CORES], rows)


def main() -> None:
    tables = {"instructions": print_instructions, "tiles": print_tiles}
    parser = parser_for(__doc__, list(tables))
    parser.add_argument("--models", nargs="+", default=MODELS)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for table in options.tables:
            tables[table](options, Path(scratch))


if __name__ == "__main__":
    main()
