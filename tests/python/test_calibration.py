"""The samples for --quantize: their forms, and what is wrong with them."""

import os
import subprocess
import sys

import float_networks as networks
import numpy as np
import pytest
from conftest import ROOT

import ingot as api


def two_inputs():
    net = networks.Network()
    both = net.op("Concat", net.source("a", [1, 4]), net.op("Flatten", net.source("b", [1, 2, 3])), axis=1)
    return net.named(net.dense(both, 10, 4), "y")


NET = two_inputs()
GOOD = {name: array.astype(np.float16) for name, array in NET.samples(24).items()}
ROWS = [{name: array[i] for name, array in GOOD.items()} for i in range(24)]


def graph_of(calibration, **options):
    return api.dump(NET.model(), "graph", quantize="int8", calibration=calibration, **options)


def test_every_form_of_the_same_samples_gives_the_same_model(tmp_path):
    np.savez(tmp_path / "plain.npz", labels=np.array(["any"] * 24), **GOOD)
    odd = {"b": np.asfortranarray(GOOD["b"]), "a": GOOD["a"][:, 0].astype(">f8")}
    np.savez_compressed(tmp_path / "odd.npz", **odd)
    np.savez(tmp_path / "nameless.npz", *GOOD.values())
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "README.txt").write_text("not a sample")
    for i, row in enumerate(ROWS):
        np.savez(tmp_path / "folder" / f"sample{i}.npz", **row)
    batches = ({name: array[i : i + 8] for name, array in GOOD.items()} for i in range(0, 24, 8))
    forms = [
        *tmp_path.iterdir(),
        str(tmp_path / "plain.npz"),
        iter(ROWS),
        [tuple(row.values()) for row in ROWS],
        batches,
    ]
    assert {graph_of(form) for form in forms} == {graph_of(GOOD)}


def test_held_out_samples_are_not_fitted():
    def changes(i):
        return graph_of([*ROWS[:i], {**ROWS[i], "a": ROWS[i]["a"] * 100}, *ROWS[i + 1 :]]) != graph_of(ROWS)

    assert [changes(i) for i in range(5)].count(False) == 1


def changed(name, position, value):
    array = GOOD[name].astype(np.float64)
    array[position] = value
    return {**GOOD, name: array}


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (changed("b", (7, 0, 1, 1), np.nan), "sample 7: the input 'b' has NaN at element 4"),
        (changed("a", (2, 0, 0), 1e300), "sample 2: the input 'a' has an infinity, or a number too large"),
        (
            {**GOOD, "b": GOOD["b"].swapaxes(2, 3)},
            "are float16[24, 1, 3, 2], but must have the shape [N, 1, 2, 3]; are",
        ),
        ({"a": GOOD["a"], "B": GOOD["b"]}, "no samples of the input 'b'"),
        ({"arr_0": GOOD["a"]}, "has 2 inputs, but there is one array without"),
        ({**GOOD, "b": GOOD["b"][:5]}, "'a' has 24 samples, but 'b' has 5"),
        ({name: array[:0] for name, array in GOOD.items()}, "there are no samples"),
        ({}, "there are no samples"),
        ({name: array * 0 + 1 for name, array in GOOD.items()}, "constant: every value of the input 'a' is 1"),
        ({name: array[[3] * 9] for name, array in GOOD.items()}, "constant: all 9 are the same"),
    ],
)
def test_bad_samples(ingot, tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    text = ingot.refusal(NET.model(), flags=["--quantize", "int8", "--calibration", tmp_path / "bad.npz"])
    assert "bad.npz: " in text and message in text


def test_bad_files(ingot, tmp_path):
    def refusal(name):
        flags = ["--quantize", "int8", "--calibration", tmp_path / name]
        return ingot.refusal(networks.classifier().model(), flags=flags)

    assert "the folder has no .npy or .npz file" in refusal("")
    assert "No such file" in refusal("absent.npz")
    (tmp_path / "text.csv").write_text("1,2,3\n")
    assert "neither an .npy nor an .npz" in refusal("text.csv")
    for name, save in [("cut.npy", np.save), ("cut.npz", np.savez)]:
        save(tmp_path / name, networks.classifier().samples(9)["x"])
        os.truncate(tmp_path / name, 700)
        assert "cut short" in refusal(name)
    # These are refused by their headers alone.
    shape = networks.classifier().samples(1)["x"].shape[1:]
    for count, by_columns, words in [(8_000_001, False, "more than 8000000 samples"), (2**22, True, "Fortran")]:
        with (tmp_path / "many.npy").open("wb") as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "|u1", "fortran_order": by_columns, "shape": (count, *shape)}
            )
        assert words in refusal("many.npy")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--quantize int8", "needs typical inputs"),
        ("--calibration x.npz", "need --quantize"),
        ("--quantize int4", "takes one of int8, int16"),
        ("--quantize int8 --calibration x.npz --weight-bits 2", "takes one of 8, 4"),
        ("--quantize int8 --calibration x.npz --min-snr nan", "takes 0 to 100"),
    ],
)
def test_bad_flags(ingot, flags, message):
    assert message in ingot.refusal(NET.model(), flags=flags.split(), status=2)


def test_doubtful_samples_get_notes():
    samples = {"a": GOOD["a"][:3], "b": np.zeros_like(GOOD["b"][:3])}
    info = api.inspect(NET.model(), quantize="int8", calibration=samples)
    assert "'b' is 0 in all samples" in info.notes[0] and "3 samples are too few" in info.notes[1]
    assert (info.quantization.fitted_samples, info.quantization.held_out_samples) == (3, 0)


def test_a_nan_inside_the_model_is_traced():
    net = networks.Network()
    net.named(net.dense(net.op("Sqrt", net.source("x", [1, 8]), results=["root"]), 8, 4), "y")
    with pytest.raises(api.InvalidError, match=r"sample \d+: the float model computes NaN in the tensor 'root'"):
        api.inspect(net.model(), quantize="int8", calibration=net.samples(9))


def test_an_iterables_exception_arrives_and_progress_is_told():
    def samples():
        yield from ROWS
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        graph_of(samples())
    stages = []
    graph_of(GOOD, progress=stages.append)
    assert {"calibrating: sample 20 of 20", "measuring the error: sample 4 of 4"} <= set(stages)


def test_memory_does_not_grow_with_the_samples(ingot, tmp_path):
    net = networks.Network()
    net.named(net.op("MatMul", net.source("x", [1024, 8]), net.weights(8, 1)), "y")

    def peak(count):
        np.savez(tmp_path / "samples.npz", x=np.resize(net.samples(7)["x"], (count, 1024, 8)))
        flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npz"]
        command = [sys.executable, ROOT / "bench" / "measure.py", ingot.binary, "inspect", ingot.file(net.model())]
        return int(subprocess.check_output([*command, *flags]).split()[1])

    assert peak(1000) - peak(20) < 8 << 20
