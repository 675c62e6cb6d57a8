"""States that a model's author wrote: patterns, shifting in place, rings, and sharing among entries."""

import numpy as np
import pytest
from c_programs import build_and_run
from onnx_models import Graph, assert_same, run_onnxruntime
from stream_models import Signals
from tflite_writer import RESOURCE, VALID, Format, Model

import ingot as module

PATTERN = ["--state", "past_*=next_*"]


def history(g, name, x, shape, axis, slices_first=False):
    """What a layer reads: `shape` is that of the state."""
    past, block = g.parameter(np.float32, shape, f"past_{name}"), g.block
    g.feeds[past] = np.zeros(shape, np.float32)
    g.output(f"next_{name}")
    if slices_first:
        return g.op("Concat", g.op("Slice", past, [block], [2**62], [axis]), x, axis=axis, results=[f"next_{name}"])
    joined = g.op("Concat", past, x, axis=axis)
    g.op("Slice", joined, [block], [2**62], [axis], results=[f"next_{name}"])
    return joined


def by_hand(block=2):
    """Histories with time first and last, dilated and not, sliced first and last, and one that feeds on another."""
    g = Graph()
    g.block = block
    x = g.parameter(np.float32, [1, 4, block], "x")
    g.output("y")
    a = g.op("Conv", history(g, "a", x, [1, 4, 40], 2), g.normal(4, 4, 3), dilations=[20])
    b = g.op("Conv", history(g, "b", a, [1, 4, 4], 2), g.normal(4, 4, 5) / 4)
    rows = g.op("Transpose", b, perm=[0, 2, 1])
    parts = [
        history(g, "c", rows, [1, 5, 4], 1),
        history(g, "d", rows, [1, 6, 4], 1, slices_first=True),
        history(g, "e", b, [1, 4, 7], 2, slices_first=True),
        history(g, "f", g.op("Slice", "past_b", [0], [block], [2]), [1, 4, 9], 2),
    ]
    g.op("Concat", *(g.op("Flatten", g.op("Abs", part)) for part in parts), axis=1, results=["y"])
    return g


@pytest.mark.parametrize(
    "options", [{}, {"ring_states": True}, {"optimize": "ram"}, {"target": "cortex-m0plus"}], ids=str
)
def test_a_history_by_hand_keeps_its_results(options):
    g = by_hand()
    loaded = module.load(g.model().SerializeToString(), states={"past_*": "next_*"}, **options)
    feeds = dict(g.feeds)
    for _ in range(50 if "target" not in options else 8):
        feeds["x"] = g.normal(1, 4, 2)
        want, *states = run_onnxruntime(g.model(), feeds)
        feeds |= zip(g.feeds, states, strict=True)
        assert_same(loaded(feeds["x"]), want)


def test_a_state_is_shifted_once_or_lies_in_a_ring(ingot):
    def kernels(*flags):
        layers = ingot.facts("profile", ingot.file(by_hand().model()), *PATTERN, *flags)["layers"]
        return [sum(layer["kernel"] == kernel for layer in layers) for kernel in ("shift", "ring")]

    assert kernels() == [6, 0]
    # Two layers read "past_b".
    assert kernels("--ring-states") == [1, 5]
    states = ingot.compile(by_hand().model(), flags=PATTERN)[1]["states"]
    assert [(state["name"], state["shape"]) for state in states] == [
        (n, list(x.shape)) for n, x in by_hand().feeds.items()
    ]


def test_a_shifted_state_stays_dense(ingot):
    g = Graph()
    g.block = 1
    g.output(g.op("ReduceSum", history(g, "a", g.parameter(np.float32, [1, 2], "x"), [3, 2], 0)))
    folder, _ = ingot.compile(g.model(), flags=[*PATTERN, "--wrapper"])
    source = """
        #include "model_instance.h"
        int main(void) {
          for (int i = 0; i < 5; ++i) model_input[0] = (float)i, model_input[1] = (float)-i, model_run();
          const float* past = (const float*)(model_memory.bytes + MODEL_past_a);
          for (int i = 0; i < MODEL_past_a_ELEMENTS; ++i) printf("%g ", past[i]);
          return 0;
        }"""
    assert build_and_run(folder, source, "model_instance.c", "model.o") == [2, -2, 3, -3, 4, -4]


@pytest.mark.parametrize(("dtype", "zero"), [("int8", -20), ("int16", 0)])
def test_a_state_is_converted_to_the_scale_of_its_input(ingot, dtype, zero):
    m = Model()
    halves, quarters = Format(dtype, 0.5), Format(dtype, 0.25, zero)
    x, before = m.parameter(halves, [1]), m.parameter(halves, [1])
    m.returns(m.op("ADD", [x, before], quarters), m.op("ADD", [x, before], halves))
    steps = ingot.run_steps(m, [[np.array([3], dtype)]] * 3, flags=["--state", "input_1=ADD_2"])
    assert [y.item() for (y,) in steps] == [3, 6, 9]


def test_a_pattern_must_match(ingot):
    assert "matches no input" in ingot.refusal(by_hand().model(), flags=["--state", "past_*=*_next"])
    assert "one * on each side" in ingot.refusal(by_hand().model(), flags=["--state", "past_*=next_a"], status=2)


@pytest.mark.parametrize("flags", [[], ["--bank", "fast=300", "--bank", "slow=64K"]], ids=str)
def test_entries_with_different_blocks_share_a_stream(ingot, flags):
    g = Signals(channels=1)
    x = g.conv(g.conv(g.x, 3, (1, 1), channels=(1, 4)), 3, (12, 0), dilation=6, channels=(4, 4))
    model, signal = g.output(g.conv(g.recurrent("GRU", x, 4)[0], 1, channels=(4, 1))).model(), g.signal(90)
    entries = ["--entry", "one", "--stream", "x:2=1", "--entry", "eight", "--stream", "x:2=8"]
    folder, manifest = ingot.compile(model, flags=["--wrapper", "--share-state", "*", *flags, *entries])
    source = f"""
        #include "model_instance.h"
        static const double samples[] = {{{", ".join(map(str, signal.ravel().tolist()))}}};
        int main(void) {{
          for (int round = 0; round < 2; ++round, one_restart()) {{
            for (int at = 0; at < 90; at += 9) {{
              for (int i = 0; i < 8; ++i) eight_input[i] = (float)samples[at + i];
              one_input[0] = (float)samples[at + 8];
              if (eight_run() != 0 || one_run() != 0) return 1;
              for (int i = 0; i < 9; ++i) printf("%.9g ", i < 8 ? eight_output[i] : one_output[0]);
            }}
          }}
          return 0;
        }}"""
    rounds = np.float32(build_and_run(folder, source, "model_instance.c", "model.o")).reshape(2, 90)
    assert_same(rounds[:, 1:], np.tile(run_onnxruntime(model, {"x": signal})[0].ravel()[:-1], (2, 1)))
    assert manifest["entries"][0]["states"] == manifest["entries"][1]["states"]


def test_streams_that_keep_other_states_are_not_shared(ingot):
    g = Signals()
    model = g.output(g.conv(g.conv(g.x, 3, (2, 0)), 2, stride=2)).model()
    flags = ["--share-state", "*", "--entry", "fixed", "--stream", "x:2=2", "--entry", "any", "--stream", "x:2=1..7"]
    assert "'any' and 'fixed' cannot continue one stream" in ingot.refusal(model, flags=flags)


def test_only_equal_states_are_shared(ingot):
    g = Graph()
    g.output(
        g.op("Add", g.parameter(np.float32, ["n"], "past_a"), g.parameter(np.float32, [1], "x"), results=["next_a"])
    )
    g.output(g.op("Neg", "past_a"))
    entries = [*PATTERN, "--entry", "a", "--dim", "n=2", "--entry", "b", "--dim", "n=3"]
    message = ingot.refusal(g.model(), flags=["--share-state", "past_a", *entries])
    assert "'a' and 'b' cannot share the state 'past_a': it is float32[2] in one and float32[3] in the other" in message
    assert "no two entries have such a state" in ingot.refusal(
        g.model(), flags=["--share-state", "b*", *entries], status=2
    )


def test_a_quantised_state_is_shared_only_at_one_scale(tmp_path):
    g = Signals(channels=1)
    model, signals = g.output(g.conv(g.x, 3, (2, 0), channels=(1, 4))).model(), g.normal(20, 1, 1, 32)

    def compiled(gain):
        one = {"streams": {"x": (2, 1)}, "calibration": {"x": signals}}
        eight = {"streams": {"x": (2, 8)}, "calibration": {"x": signals * gain}}
        entries = {"one": (model, one), "eight": (model, eight)}
        return module.compile_entries(
            entries, tmp_path, name="model", dims={"time": 32}, quantize="int8", shared_states="*"
        )

    assert len(compiled(1).entries) == 2
    with pytest.raises(module.UnsupportedError, match=r"cannot share the state .* the same model, calibration"):
        compiled(4)


def kept_in_a_port(kind):
    m = Model()
    x, before = m.parameter(kind, [1]), m.parameter(kind, [1])
    m.returns(m.op("SUB", [x, before], kind), m.op("ADD", [x, before], kind))
    return bytes(m), {"states": {"input_1": "ADD_3"}}


def kept_in_a_variable(kind):
    m = Model()
    x, handle = m.parameter(kind, [1]), m.op("VAR_HANDLE", [], RESOURCE, sharedName="v")
    m.returns(m.op("READ_VARIABLE", [handle], kind, shape=[1]))
    m.op("ASSIGN_VARIABLE", [handle, x], [])
    return bytes(m), {}


@pytest.mark.parametrize("keep", [kept_in_a_port, kept_in_a_variable])
def test_two_files_share_a_state_only_at_one_scale(tmp_path, keep):
    def compiled(scale):
        entries = {"a": keep(Format("int8", 0.5)), "b": keep(Format("int8", scale))}
        return module.compile_entries(entries, tmp_path, name="model", shared_states="*")

    assert compiled(0.5).model.states[0].scale == 0.5
    with pytest.raises(module.UnsupportedError, match=r"cannot share .* are 0\.5 and 0 in one, and 0\.25 and 0 in"):
        compiled(0.25)


def test_two_quantised_files_do_not_continue_one_stream(tmp_path):
    def entry(scale, block):
        m, kind = Model(), Format("int8", scale)
        window = {"padding": VALID, "strideH": 1, "strideW": 1, "filterHeight": 3, "filterWidth": 1}
        m.returns(m.op("MAX_POOL_2D", [m.parameter(kind, [1, 16, 1, 2])], kind, **window))
        return bytes(m), {"streams": {"input_0": (1, block)}}

    def compiled(scale):
        entries = {"a": entry(0.5, 1), "b": entry(scale, 4)}
        return module.compile_entries(entries, tmp_path, name="model", shared_states="*")

    assert len(compiled(0.5).entries) == 2
    with pytest.raises(module.UnsupportedError, match="history has the scales of its model"):
        compiled(0.25)
