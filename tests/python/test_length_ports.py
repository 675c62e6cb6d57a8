"""How a run-time length reaches a bundle and leaves it, what it costs, and what is refused."""

import json

import numpy as np
import pytest
from c_programs import build_and_run
from varying_models import assert_equal, inputs_at, model_of, reference_of

import ingot as module

RANGE = ["--dim", "n=2..9"]


def running_model():
    return model_of("float[n, 2] x", "y = CumSum(x, #0) over = Greater(x, #0.0) z = NonZero(over)", "y, z")


def decoder():
    """Takes `n` new rows, which attend to those of the cache too."""
    nodes = """k = MatMul(x, $[8, 8]) v = Tanh(k)
        keys = Concat<axis=1>(old_keys, k) values = Concat<axis=1>(old_values, v)
        t = Transpose<perm=[0, 2, 1]>(keys) s = MatMul(x, t) p = Softmax(s) y = MatMul(p, values)"""
    return model_of(
        "float[2, n, 8] x, float[2, past, 8] old_keys, float[2, past, 8] old_values", nodes, "y, keys, values"
    )


CACHES = {"dims": {"n": (1, 4), "past": (1, 20)}, "states": {"old_keys": "keys", "old_values": "values"}}


def test_the_lengths_follow_the_models_ports(ingot):
    folder, manifest = ingot.compile(running_model(), flags=RANGE)
    ports = [(port["name"], port["dtype"], port["shape"]) for port in manifest["inputs"] + manifest["outputs"]]
    assert ports[:2] == [("x", "float32", [9, 2]), ("n", "int32", [])]
    assert ports[2:] == [
        ("y", "float32", [9, 2]),
        ("z", "int64", [2, 18]),
        ("y_length", "int32", []),
        ("z_length", "int32", []),
    ]
    assert manifest["inputs"][0]["varying"] == [{"axis": 0, "length": "n", "least": 2}]
    assert manifest["outputs"][1]["varying"] == [{"axis": 1, "length": "z_length", "least": 0}]
    assert 'valid along axis 1 up to "z_length"' in (folder / "model.h").read_text()
    y, z = module.load_bundle(folder)(np.float32([[1, -1], [-2, 4], [1, 1]]))
    assert (y.tolist(), z.tolist()) == ([[1, -1], [-1, 3], [0, 4]], [[0, 1, 2, 2], [0, 1, 0, 1]])


def test_a_length_out_of_range_fails_before_anything_is_written(ingot):
    folder, _ = ingot.compile(running_model(), flags=["--wrapper", *RANGE])
    source = """#include "model_instance.h"
        int main(void) {
          const int32_t lengths[] = {1, 10, -1, INT32_MAX, INT32_MIN, 3};
          for (int i = 0; i < 18; ++i) model_input_x[i] = (float)(i % 4 - 1);
          for (int i = 0; i < 6; ++i) {
            model_input_n[0] = lengths[i];
            printf("%d ", model_run());
            printf("%g ", model_output_y[0]);
          }
          printf("%d %d %g", (int)model_output_y_length[0], (int)model_output_z_length[0], model_output_y[5]);
          return 0;
        }"""
    assert build_and_run(folder, source, "model_instance.c", "model.o") == [1, 0] * 5 + [0, -1, 3, 2, 2]


def test_the_commands_take_and_give_true_lengths(ingot, tmp_path):
    model, x = ingot.file(running_model()), np.ones((4, 2), np.float32)
    assert [output.shape for output in ingot.run(model, [x], flags=RANGE)] == [(4, 2), (2, 8)]
    assert [output.shape for output in ingot.run_steps(model, [[x], [x]], flags=RANGE)[1]] == [(4, 2), (2, 8)]
    (tmp_path / "raw").write_bytes(x[:3].tobytes())
    assert "y: float32[3, 2]" in ingot.call("run", model, "-i", tmp_path / "raw", *RANGE).stdout
    ingot.call("verify", model, *RANGE)
    assert "x: float32[2..9, 2]" in ingot.call("inspect", model, *RANGE).stdout
    np.save(tmp_path / "long.npy", np.ones((10, 2), np.float32))
    assert (
        "the length 10 where the input 'x' takes 2 to 9"
        in ingot.call("run", model, "-i", tmp_path / "long.npy", *RANGE, status=1).stderr
    )
    np.save(tmp_path / "steps.npy", np.stack([x, -x]))
    assert (
        "cannot stack" in ingot.call("run", model, "-i", tmp_path / "steps.npy", "--steps", 2, *RANGE, status=1).stderr
    )


def test_lengths_that_must_be_equal_are_checked():
    nodes = "t = Concat<axis=0>(x, x) y = Add(t, z) a = Gather(x, i) b = Mul(x, same)"
    model = module.load(
        model_of("float[n] x, float[m] z, int64 i, float[n] same", nodes, "y, a, b").SerializeToString(),
        dims={"n": (1, 4), "m": (1, 20)},
    )
    assert model.inputs[1].varying == (module.VaryingAxis(0, "m", 1),)
    x = np.float32([1, 2, 3])
    assert [output.tolist() for output in model(x, np.ones(6, np.float32), -1, x)] == [[2, 3, 4, 2, 3, 4], 3, [1, 4, 9]]
    for z, index, same, message in [
        (5, 0, 3, "status 1"),
        (6, 3, 3, "status 1"),
        (6, -4, 3, "status 1"),
        (6, 0, 2, "the length 'n' is 3 in the input 'x', but 2 in 'same'"),
        (21, 0, 3, r"must be float32\[1..20\], not float32\[21\]"),
    ]:
        with pytest.raises(module.InvalidError, match=message):
            model(x, np.ones(z, np.float32), index, x[:same])


def test_a_cache_grows_until_it_is_full():
    model, random = decoder(), np.random.default_rng(0)
    compiled, reference = module.load(model.SerializeToString(), **CACHES), reference_of(model)
    assert [port.name for port in compiled.inputs + compiled.outputs] == ["x", "y"]
    for counts in [4, 1, 3, 1, 1, 4, 4, 2, 3], [1, 2]:
        compiled.reset()
        feeds = inputs_at(model, {"n": 1, "past": 0}, random)
        for count in counts:
            feeds["x"] = inputs_at(model, {"n": count, "past": 0}, random)["x"]
            y, feeds["old_keys"], feeds["old_values"] = reference.run(None, feeds)
            assert_equal([compiled(feeds["x"])], [y], f"with {feeds['old_keys'].shape[1]} rows")
        if sum(counts) > 20:
            with pytest.raises(module.InvalidError, match="status 1"):
                compiled(feeds["x"])


def test_a_cache_is_written_in_place(ingot):
    flags = ["--dim", "n=1..4", "--dim", "past=0..1000", "--state", "old_keys=keys", "--state", "old_values=values"]
    _, manifest = ingot.compile(decoder(), flags=flags)
    for command in "verify", "profile":
        ingot.call(command, ingot.file(decoder()), *flags, "--dim", "past=0..30")
    assert [(state["name"], state["shape"]) for state in manifest["states"]] == [
        ("old_keys", [2, 1004, 8]),
        ("old_values", [2, 1004, 8]),
        ("past", []),
    ]
    assert manifest["memory"]["activations"] < manifest["states"][0]["bytes"]


def test_work_follows_the_length_and_weights_are_stored_once(ingot, tmp_path):
    nodes = """a = Conv<pads=[1, 1]>(x, $[32, 16, 3]) t = Transpose<perm=[0, 2, 1]>(a) q = MatMul(t, $[32, 32])
        s = MatMul(q, a) p = Softmax(s) v = MatMul(p, t) y = ReduceMean(v, #[1])"""
    model = ingot.file(model_of("float[2, 16, n] x", nodes))

    def instructions(length, dim):
        np.save(tmp_path / "x.npy", np.ones((2, 16, length), np.float32))
        facts = ingot.facts("profile", model, "-i", tmp_path / "x.npy", "--dim", dim, "--target", "cortex-m4")
        return sum(layer["cost"] for layer in facts["layers"])

    assert instructions(12, "n=1..200") < 1.5 * instructions(12, "n=12")
    weight_bytes = 4 * (32 * 16 * 3 + 32 * 32)
    for target in "host", "cortex-m4":
        _, manifest = ingot.compile(model, target=target, flags=["--dim", "n=1..200"])
        assert manifest["memory"]["constants"] < 1.1 * weight_bytes


def test_threads_divide_the_products(ingot):
    model = model_of("float[4, n, 64] x", "q = MatMul(x, $[64, 64]) t = Transpose<perm=[0, 2, 1]>(x) y = MatMul(q, t)")
    flags = ["--dim", "n=1..100", "--threads", "2"]
    assert ingot.call("compile", ingot.file(model), "--dump", "program", *flags).stdout.count("by length") >= 4
    feeds = inputs_at(model, {"n": 37}, np.random.default_rng(0))
    assert_equal(ingot.run(model, feeds, flags=flags), reference_of(model).run(None, feeds), "in two tasks")


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("y = Add(x, $[9, 2])", "meets the fixed extent 9"),
        ("y = Reshape(x, #[3, 6])", "to the fixed shape [3, 6]"),
        ("y = Squeeze(x, #[0])", "not always 1"),
        ("y = ReverseSequence(x, #[1, 1])", "cannot take an input whose length varies"),
        ("t = Transpose(x) y = MatMul(t, $[9, 3])", "meets the fixed extent 9"),
        ("u = Unsqueeze(x, #[0]) y = Conv(u, $[1, 9, 1])", "the number of its channels"),
        ("s = Shape<end=1>(x) y = OneHot(#[1], s, #[0.0, 1.0])", "depends on a length that varies"),
        ('y = Resize<coordinate_transformation_mode="align_corners">(x, , #[2.0, 1.0])', "every weight along axis 0"),
    ],
)
def test_what_cannot_take_a_length_is_refused_by_node(ingot, nodes, reason):
    message = ingot.refusal(model_of("float[n, 2] x", nodes), flags=RANGE)
    assert "'y'" in message and reason in message


def test_a_zero_point_for_each_input_channel_is_refused_where_the_padding_moves(ingot):
    nodes = 'y = ConvInteger<auto_pad="SAME_UPPER", strides=[2]>(x, w, zeros)'
    model = model_of("uint8[1, 2, n] x, uint8[2, 2, 3] w, uint8[2] zeros", nodes)
    assert "with these zero points" in ingot.refusal(model, flags=RANGE)


@pytest.mark.parametrize(
    ("flags", "status", "reason"),
    [
        (["--dim", "n=9..2"], 2, "must rise"),
        (["--dim", "n=1.."], 2, "SYMBOL=1..N"),
        (["--dim", "m=1..2"], 1, "no such open dimension"),
        ([*RANGE, "--input-shape", "x=4x2"], 2, "has a range"),
        ([*RANGE, "--input-rows", "x"], 2, "needs a fixed shape"),
    ],
)
def test_wrong_flags(ingot, flags, status, reason):
    assert reason in ingot.refusal(running_model(), flags=flags, status=status)


def test_a_length_that_floats_decide_is_not_calibrated(ingot, tmp_path):
    np.savez(tmp_path / "samples.npz", x=np.ones((4, 9, 2), np.float32))
    flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npz", *RANGE]
    assert "the node 'z' has a length that the values of floats decide" in ingot.refusal(running_model(), flags=flags)


def test_a_manifest_must_have_the_lengths_that_it_names(ingot):
    folder, manifest = ingot.compile(running_model(), flags=RANGE)
    manifest["outputs"][0]["varying"][0]["length"] = "z"
    (folder / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(module.InvalidError, match="no int32 scalar 'z'"):
        module.load_bundle(folder)
