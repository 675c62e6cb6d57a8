"""--stream: the joined outputs of blocks are the model's on the whole signal."""

import os

import numpy as np
import pytest
from c_programs import build_and_run
from onnx_models import Graph, assert_same, run_onnxruntime
from stream_models import (
    RandomSignals,
    Signals,
    assert_joined,
    check_stream,
    check_windows,
    load_streamed,
    run_blocks,
)
from test_tflite_layers import layer_operands, window
from test_tflite_state import BATCH, INPUTS, lstm_inputs
from tflite_writer import I8, RELU, SAME, TANH, VALID, Format, Model

import ingot as module

ANY = range(1, 10)


def wavenet(g):
    x = g.x
    for dilation in (1, 4, 32):
        gates = [g.op(kind, g.conv(x, pads=(2 * dilation, 0), dilation=dilation)) for kind in ("Tanh", "Sigmoid")]
        x = g.op("Add", x, g.conv(g.op("Mul", *gates), 1))
    return x


def spectrogram(g, mode):
    samples = g.op("Reshape", g.pad(g.conv(g.x, 1, channels=(3, 1)), 8, 8, mode), [1, -1, 1])
    return g.op("STFT", samples, np.int64(4), np.hanning(16).astype(np.float32))


def pooled(g):
    return g.op("MaxPool", g.op("AveragePool", g.x, kernel_shape=[5], pads=[2, 2]), kernel_shape=[2], strides=[2])


def across_channels(g):
    """A recurrence within each sample, as speech denoisers have along frequency."""
    steps = g.op("Transpose", g.conv(g.x, pads=(1, 1)), perm=[1, 2, 0])
    return g.op("GRU", steps, g.weights(1, 6, 1), g.weights(1, 6, 2), hidden_size=2)


def levels(g):
    return g.op("Add", g.op("Cast", g.op("Greater", g.x, 0.0), to=7), np.int64(1000))


def steps_of_levels(g):
    """Before the signal has begun, the difference of neighbours is far beyond a table."""
    return g.op("Sub", g.crop(levels(g), 1), g.crop(levels(g), 0, -1))


def looked_up_in_a_loop(g, axis):
    body = Graph()
    count, indices = body.parameter(np.float32, []), body.parameter(np.int64, None)
    found = body.op("Gather", g.normal(3), indices)
    body.output(body.op("Add", count, 1.0), body.op("Add", found, count))
    axes = {"num_scan_inputs": 1, "scan_input_axes": [axis], "scan_output_axes": [axis]}
    return g.op("Scan", 0.0, steps_of_levels(g), body=body.graph(), results=2, **axes)[1]


# The layers, the samples that a block is a multiple of, and the delay.
LAYERS = {
    "causal": (wavenet, 1, 0),
    "valid": (lambda g: g.conv(g.conv(g.x, 4), dilation=2), 1, 7),
    "centred": (lambda g: g.conv(g.conv(g.x, 5, (2, 2)), 3, (3, 3), dilation=3, group=3), 1, 5),
    "padded apart": (lambda g: g.conv(g.op("Neg", g.pad(g.conv(g.x, 3, (1, 1)), 4, 0, value=2.0)), 5), 1, 1),
    "chomped": (lambda g: g.crop(g.conv(g.x, 3, (4, 4), dilation=2), 0, -4), 1, 0),
    "strided": (lambda g: g.conv(g.conv(g.x, 4, (2, 0), 2), 3, (1, 1), 2), 4, 0),
    "transposed": (lambda g: g.transposed(g.x, 6, 3, (0, 3)), 1, 0),
    "transposed and centred": (lambda g: g.transposed(g.x, 4, 2, (1, 1)), 1, 2),
    "transposed with gaps": (lambda g: g.transposed(g.x, 2, 3), 1, 0),
    "pooled": (pooled, 2, 1),
    "residual": (lambda g: g.op("Sum", g.x, g.conv(g.x, 7, (3, 3)), g.conv(g.x, 3, (1, 1))), 1, 3),
    "recurrent": (lambda g: g.recurrent("GRU", g.recurrent("LSTM", g.conv(g.x, 5, (2, 2)))[0])[0], 1, 2),
    "recurrent across channels": (across_channels, 1, 1),
    "running total": (lambda g: g.op("CumSum", g.op("Sign", g.conv(g.x, 3, (1, 1))), np.int64(2)), 1, 1),
    "looked up": (lambda g: g.op("Gather", g.normal(3), steps_of_levels(g)), 1, 1),
    "looked up in a loop along time": (lambda g: looked_up_in_a_loop(g, 2), 1, 1),
    "looked up in a loop across channels": (lambda g: looked_up_in_a_loop(g, 1), 1, 1),
    "frames": (lambda g: spectrogram(g, "constant"), 4, 1),
    "reflected frames": (lambda g: spectrogram(g, "reflect"), 4, 2),
    "resized": (lambda g: g.op("Resize", g.x, None, [1.0, 1.0, 4.0], mode="linear"), 1, 4),
    "folded into channels": (lambda g: g.op("Reshape", g.conv(g.x, 3, (1, 1)), [1, 3, -1, 2]), 2, 1),
}  # fmt: skip


@pytest.mark.parametrize("name", LAYERS)
def test_each_kind_of_layer(name):
    layers, unit, delay = LAYERS[name]
    g = Signals()
    g.output(layers(g))
    for block in (unit, 6 * unit, ANY):
        assert check_stream(g, block, 192) == [delay], block


@pytest.mark.parametrize("seed", range(int(os.environ.get("INGOT_TEST_SCALE", "1")) * 24))
def test_random_graphs_agree_streamed_and_whole(seed):
    g = RandomSignals(seed, window=360 if seed % 3 == 0 else None)
    block = [g.unit, 5 * g.unit, range(1, 8), range(1, 40)][seed % 4]
    options = [{}, {}, {}, {"optimize": "ram"}, {"optimize": "size"}, {"threads": 2}, {"reuse_memory": False}][seed % 7]
    check_stream(g, block, 360, **options)


# The quantiser optimises the graph before it is streamed, which trims loops and joins slices.
@pytest.mark.parametrize(
    "layers",
    [
        lambda g: g.crop(g.pad(g.recurrent("GRU", g.x)[0], 3, 0), 0, -3),
        lambda g: g.conv(g.pad(g.crop(g.conv(g.x, 3, (2, 2)), 0, -2), 2, 1, "reflect"), 4),
        lambda g: g.conv(g.pad(g.crop(g.conv(g.x), 2, None, 2), 2, 0, "edge")),
        lambda g: g.conv(g.pad(g.x, 3, 0, "edge"), 4),
        lambda g: g.op("Add", g.op("MaxPool", g.crop(g.x, 0, -1), kernel_shape=[3], pads=[2, 0]), g.crop(g.x, 1)),
        lambda g: g.conv(g.op("Pad", g.x, [0, 3, 0, 0, 0, 0]), channels=(6, 3)),
    ],
    ids=["recurrence", "reflection", "edge", "edge of the input", "time as the last axis", "wide padding across time"],
)
def test_a_quantised_signal_that_is_cropped_is_still_a_stream(layers):
    g = Signals(window=60)
    g.output(layers(g))
    samples = np.stack([g.signal(60) for _ in range(20)])
    loaded = load_streamed(g, 4, quantize="int16", calibration=samples, float_inputs=True, float_outputs=True)
    joined = np.concatenate([y for (y,) in run_blocks(loaded, samples[0], 4, 2)], 2)[..., loaded.outputs[0].delay :]
    (wanted,) = run_onnxruntime(g.model(), {"x": samples[0]})
    count = min(joined.shape[2], wanted.shape[2])
    assert count > 20
    np.testing.assert_allclose(joined[..., :count], wanted[..., :count], atol=0.05)


@pytest.mark.parametrize(
    "layers",
    [
        lambda g: g.op("Conv", g.x, g.weights(3, 3, 3), strides=[2], auto_pad="SAME_UPPER"),
        lambda g: g.op("Conv", g.x, g.weights(3, 3, 4), strides=[3], auto_pad="SAME_UPPER"),
        lambda g: g.op("Reshape", g.x, [1, 3, -1, 4]),
        lambda g: g.op("Add", g.x, g.transposed(g.conv(g.x, stride=3), 3, 3)),
    ],
    ids=["padded by 2", "padded by 3", "folded", "down and up"],
)
def test_a_range_need_not_end_at_a_multiple_of_the_strides(layers):
    g = Signals()
    check_stream(g.output(layers(g)), range(1, 8))


@pytest.mark.parametrize(
    "layers",
    [
        lambda g: g.conv(g.x, 2, dilation=5000),
        lambda g: g.op("Sub", g.crop(g.x, 5000), g.crop(g.x, 0, -5000)),
        lambda g: g.op("AveragePool", g.x, kernel_shape=[1500], pads=[1499, 0]),
    ],
    ids=["convolution", "comb", "average"],
)
def test_a_layer_may_reach_back_thousands_of_samples(layers):
    g = Signals()
    check_stream(g.output(layers(g)), 500, 12000)


def test_two_streams_and_a_control():
    g = Signals()
    other, gain = g.parameter(np.float32, [1, "time", 3], "other"), g.parameter(np.float32, [1, 3, 1], "gain")
    spread = g.op("Expand", gain, g.op("Shape", g.x))
    mixed = g.op("Add", g.conv(g.x, 3, (1, 1)), g.op("Transpose", other, perm=[0, 2, 1]))
    g.output(g.conv(g.op("Concat", mixed, spread, axis=1), 2, (1, 0), channels=(6, 2)))
    feeds = {"x": g.signal(40), "other": g.normal(1, 40, 3), "gain": g.normal(1, 3, 1)}
    loaded = module.load(g.model().SerializeToString(), streams={"x": (-1, 4), "other": (1, 4)})
    pieces = zip(np.split(feeds["x"], 10, 2), np.split(feeds["other"], 10, 1), strict=True)
    assert_joined(loaded, [[loaded(*both, feeds["gain"])] for both in pieces], run_onnxruntime(g.model(), feeds))
    with pytest.raises(module.UsageError, match="'other' is as long as the streamed signal"):
        load_streamed(g, 4)


def test_the_shape_of_one_stream_gives_the_window_of_another():
    g = Signals()
    g.case("ReduceMax", g.op("Add", g.x, g.parameter(np.float32, [1, 3, "time"], "other")), [2])
    streams = {"x": (2, 4), "other": (2, 4)}
    loaded = module.load(g.model().SerializeToString(), streams=streams, input_shapes={"x": [1, 3, 8]})
    x, other = g.signal(8), g.signal(8)
    loaded(x[..., :4], other[..., :4])
    assert_same(loaded(x[..., 4:], other[..., 4:]), (x + other).max(2, keepdims=True))


def test_the_axis_is_counted_with_the_channels_last():
    g = Graph()
    g.case("Conv", g.parameter(np.float32, [1, 3, "time", 8], "x"), g.normal(2, 3, 3, 3))
    lines, loaded = g.normal(1, 3, 20, 8), load_streamed(g, 4, 1, channels_last=["x"])
    calls = run_blocks(loaded, lines.transpose(0, 2, 3, 1), 4, 1)
    assert_joined(loaded, calls, run_onnxruntime(g.model(), {"x": lines}))
    with pytest.raises(module.UsageError, match="it is another whose length is open"):
        load_streamed(g, 4, 2, channels_last=["x"])


def test_a_recurrence_begins_with_the_state_that_it_is_given():
    g = Signals()
    g.output(g.recurrent("GRU", g.conv(g.x), initial=g.parameter(np.float32, [1, 1, 3], "first"))[0])
    feeds, loaded = {"x": g.signal(20), "first": g.normal(1, 1, 3)}, load_streamed(g, 1)
    calls = [[loaded(sample, feeds["first"])] for sample in np.split(feeds["x"], 20, 2)]
    assert_joined(loaded, calls, run_onnxruntime(g.model(), feeds))


def dense(g, x, inputs):
    return g.op("MatMul", g.op("Flatten", x), g.weights(inputs, 4))


# Those of a window of 15 samples, and whether some of it must be computed again.
HEADS = {
    "dense": (lambda g: dense(g, g.conv(g.op("Relu", g.conv(g.x, 4)), dilation=2), 24), False),
    "mean": (lambda g: g.op("GlobalAveragePool", g.conv(g.x)), False),
    "as long as its filter": (lambda g: g.conv(g.conv(g.x, 5), 11), False),
    "last step": (lambda g: g.op("Gather", g.conv(g.conv(g.x, 3, (2, 0)), 3, (2, 0)), np.int64(-1), axis=2), False),
    "padded": (lambda g: g.op("GlobalMaxPool", g.conv(g.conv(g.x), 3, (1, 1))), True),
    "recurrent": (lambda g: g.recurrent("LSTM", g.conv(g.x))[1], True),
    "both ways": (lambda g: dense(g, g.recurrent("GRU", g.x, direction="bidirectional")[0], 45), True),
}


@pytest.mark.parametrize("name", HEADS)
def test_a_head_gives_the_result_of_the_newest_window(name):
    layers, repeats = HEADS[name]
    g = Signals(window=15)
    g.output(layers(g))
    for block in (4, ANY):
        notes = check_windows(g, block, 15)
        assert ["computes the whole window again" in note for note in notes] == [True] * repeats


@pytest.mark.parametrize("window", [15, None])
def test_a_head_does_not_fail_before_its_window_is_full(window):
    g = Signals(window=window)
    lowest = g.op("ReduceMin", g.crop(levels(g), -12), [2])
    g.case("Gather", g.normal(3), g.op("Sub", lowest, np.int64(1000)))
    for block in (4, ANY):
        check_windows(g, block, window)


def test_a_strided_head_is_streamed_if_the_block_allows():
    g = Signals(window=15)
    g.output(dense(g, g.conv(g.x, 3, stride=2, name="halve"), 21))
    assert check_windows(g, 2, 15) == []
    (note,) = check_windows(g, 3, 15)
    assert (
        note == "from the node 'halve' (conv) on, each call computes the whole window again, since it has a stride of 2"
    )


@pytest.mark.parametrize("block", [3, ANY], ids=str)
def test_the_end_of_an_open_signal_is_that_of_all_so_far(block):
    g = Signals()
    sequence, last = g.recurrent("GRU", g.conv(g.x))
    g.output(last, g.crop(sequence, -2))
    check_windows(g, block, None)


def test_a_last_state_beside_its_sequence_is_that_of_all_so_far():
    g = Signals(window=15)
    g.output(*g.recurrent("GRU", g.x))
    for sequence, last in run_blocks(load_streamed(g, 4), g.signal(20), 4, 2):
        assert_same(last[0], sequence[..., -1])


def refusal_of(layers, block=4, window=None):
    g = Signals(window=window)
    g.output(layers(g))
    with pytest.raises(module.UnsupportedError) as refusal:
        load_streamed(g, block)
    return str(refusal.value)


@pytest.mark.parametrize("window", [None, 32])
@pytest.mark.parametrize(
    ("layers", "reason"),
    [
        (lambda g: g.op("Softmax", g.x, axis=2, name="it"), "depends on the whole signal"),
        (lambda g: g.op("Sub", g.x, g.op("ReduceMax", g.x, [2], name="it")), "takes in the whole signal"),
        (
            lambda g: g.op("MatMul", g.op("Transpose", g.x, perm=[0, 2, 1]), g.x, name="it"),
            "each sample to every other",
        ),
        (lambda g: g.op("Slice", g.x, [-1], [-(2**62)], [2], [-1], name="it"), "reverses time"),
        (lambda g: g.recurrent("GRU", g.x, direction="reverse", name="it")[0], "runs"),
        (lambda g: g.op("Concat", g.x, g.op("Neg", g.x), axis=2, name="it"), "more than padding"),
        (lambda g: g.op("Pad", g.x, [0, 0, 2, 0, 0, 0], mode="wrap", name="it"), ""),
        (lambda g: g.conv(g.conv(g.x, stride=3, name="it"), stride=8), "stride of 3; give 'x' blocks of 24"),
    ],
)
def test_what_cannot_be_equal_is_refused_by_node(layers, reason, window):
    if window and "stride" in reason:
        window = 240
    message = refusal_of(layers, window=window)
    assert "the node 'it'" in message and reason in message


def test_what_depends_on_the_length_or_the_place_is_refused():
    def length(g):
        return g.op("Cast", g.op("Shape", g.x, start=2), to=1)

    def channel_by_length(g):
        first = g.op("Min", g.op("Div", g.op("Shape", g.x, start=2), [4096]), [2])
        return g.op("Slice", g.x, first, g.op("Add", first, [1]), [1])

    def muted_at_first(g):
        places = g.op("Range", 0.0, g.op("Squeeze", length(g)), 1.0)
        return g.op("Where", g.op("Less", places, 4800.0), 0.0, g.x)

    def square(g):
        return g.op("Expand", g.op("Unsqueeze", g.x, [3]), g.op("Shape", g.x, start=2))

    assert "an axis other than time" in refusal_of(square)
    assert "the place of a sample" in refusal_of(muted_at_first)
    assert "depends on the length" in refusal_of(lambda g: g.op("Div", g.x, length(g)))
    assert "depends on the length" in refusal_of(lambda g: g.pad(g.x, 2, 0, value=g.op("Squeeze", length(g))))
    assert "depends on the length" in refusal_of(channel_by_length)
    assert "give the window's length with --dim" in refusal_of(lambda g: g.op("GlobalAveragePool", g.x))
    assert "signal begins or ends" in refusal_of(lambda g: g.crop(g.x, 0, 10))
    assert "signal begins or ends" in refusal_of(lambda g: g.recurrent("RNN", g.conv(g.x, 3, (1, 1)))[1])
    assert "differs from sample to sample" in refusal_of(lambda g: g.op("Add", g.x, g.normal(1, 3, 32)), window=32)


def test_a_reshape_of_an_empty_signal_is_refused():
    def layers(g):
        rows = g.op("Transpose", g.x, perm=[0, 2, 1])
        return g.op("Concat", g.op("Unsqueeze", rows, [3]), g.op("Unsqueeze", g.crop(rows, 0, 0), [3]), axis=2)

    assert "its result has no elements" in refusal_of(layers)


def test_a_length_does_not_take_the_name_of_a_port():
    g = Signals()
    g.case("Mul", g.x, g.parameter(np.float32, [1], "x_length"))
    with pytest.raises(module.InvalidError, match="has an input 'x_length' already"):
        load_streamed(g, ANY)
    g = Signals()
    g.output(g.op("Neg", g.x, results=["y"]), g.op("Abs", g.x, results=["y_length"]))
    with pytest.raises(module.InvalidError, match="has an output 'y_length' already"):
        load_streamed(g, ANY)


@pytest.mark.parametrize(
    ("flag", "status", "message"),
    [
        ("x=4", 2, "does not have the form --stream INPUT:AXIS=N"),
        ("x:2=0", 2, "blocks of 0"),
        ("x:2=5..4", 2, "5..4"),
        ("x:3=4", 2, "names axis 3 of 'x'"),
        ("x:0=4", 1, "is open"),
        ("z:2=4", 1, "--stream names 'z', but the model has no such input"),
    ],
)
def test_bad_flags(ingot, flag, status, message):
    g = Signals()
    assert message in ingot.refusal(g.output(g.conv(g.x)).model(), flags=["--stream", flag], status=status)


def quantized_layers(m, x, padding):
    for kind, shape, axis, options in [
        ("CONV_2D", [8, 3, 3, x.shape[3]], 0, window(padding, activation=RELU)),
        ("DEPTHWISE_CONV_2D", [1, 3, 1, 8], 3, window(padding, dilation=(4, 1)) | {"depthMultiplier": 1}),
        ("CONV_2D", [4, 2, 1, 8], 0, window(padding, (2, 1), (1, 1))),
    ]:
        filters, bias, out = layer_operands(m, x.format, shape, axis)
        x = m.op(kind, [x, filters, bias], out, **options)
    return m.op("AVERAGE_POOL_2D", [x], filterHeight=3, filterWidth=1, **window(padding))


@pytest.mark.parametrize(("target", "block"), [("host", ANY), ("cortex-m4", 2), ("cortex-m0plus", 8)], ids=str)
def test_a_quantised_tflite_model_is_exact(target, block):
    m = Model()
    m.expect(quantized_layers(m, m.input(I8, [1, 48, 5, 3]), SAME))
    loaded = load_streamed(m, block, 1, "input_0", target=target)
    assert_joined(loaded, run_blocks(loaded, m.steps[0][0], block, 1), m.reference()[0])


def test_a_quantised_tflite_head_is_exact():
    m = Model()
    m.expect(m.op("MEAN", [quantized_layers(m, m.input(I8, [1, 25, 5, 3]), VALID), [1, 2]], keepDims=False))
    whole, loaded, signal = module.load(bytes(m)), load_streamed(m, 2, 1, "input_0"), m.random(I8, [1, 40, 5, 3])
    for end, (got,) in list(zip(range(2, 41, 2), run_blocks(loaded, signal, 2, 1), strict=True))[12:]:
        assert_same(got, whole(signal[:, end - 25 : end]))
    assert loaded.info.macs < whole.info.macs / 8


def test_a_quantised_tflite_lstm_is_exact():
    m = Model()
    weights, states, norms = lstm_inputs(m, quantised=True)
    options = {"fusedActivationFunction": TANH, "intermediates": [Format("int16", 2**-12)] * 4 + [states[0].format]}
    x = m.input(I8, [BATCH, 24, INPUTS])
    m.case("UNIDIRECTIONAL_SEQUENCE_LSTM", [x, *weights, *states, *norms], states[0].format, **options)
    whole, signal = module.load(bytes(m)), m.steps[0][0]
    loaded = load_streamed(m, ANY, 1, whole.inputs[0].name)
    assert_joined(loaded, run_blocks(loaded, signal, ANY, 1), [whole(signal)])


def test_the_commands_take_a_stream(ingot):
    g = Signals()
    model, signal = g.output(g.conv(wavenet(g), 5, (2, 2), name="last")).model(), g.signal(96)
    (want,) = run_onnxruntime(model, {"x": signal})
    for block in ("8", "1..7"):
        (got,) = ingot.run(model, [signal], flags=["--stream", f"x:2={block}"])
        assert_same(got[..., 2:], want[..., :-2])
        ingot.call("verify", ingot.file(model), "--stream", f"x:2={block}")
    kernels = [layer["kernel"] for layer in ingot.facts("profile", ingot.file(model), "--stream", "x:2=8")["layers"]]
    # The two gates of a layer read one ring.
    assert kernels.count("ring") == 4 and "shift" not in kernels


def test_the_header_and_the_manifest_state_the_delay(ingot):
    g = Signals()
    g.output(g.op("Identity", g.conv(g.x, 7, (3, 3)), results=["y"]))
    folder, manifest = ingot.compile(g.model(), flags=["--stream", "x:2=4"])
    assert (manifest["delay"], manifest["outputs"][0]["delay"], manifest["outputs"][0]["stream_axis"]) == (3, 3, 2)
    source = '#include "model.h"\nint main(void) { printf("%d %d", MODEL_y_DELAY, MODEL_y_STREAM_AXIS); return 0; }'
    assert build_and_run(folder, source) == [3, 2]
    assert module.load_bundle(folder).outputs[0].delay == 3
    assert "delay" not in ingot.compile(g.model(), flags=["--dim", "time=9"])[1]


def test_a_ring_holds_little_more_than_a_dilated_history(ingot):
    g = Signals(channels=8)
    g.output(g.conv(g.x, 3, (2000, 0), dilation=1000, channels=(8, 8)))
    (ring,) = ingot.compile(g.model(), flags=["--stream", "x:2=4"])[1]["states"]
    assert 2000 * 32 < ring["bytes"] < 2020 * 32


def test_a_model_is_quantised_whole_and_then_streamed(tmp_path):
    g = Signals()
    g.output(g.conv(wavenet(g), 5, (2, 2)))
    np.savez(tmp_path / "samples.npz", x=np.stack([g.signal(96) for _ in range(8)]))
    options = {"quantize": "int8", "calibration": tmp_path / "samples.npz", "dims": {"time": 96}}
    whole, loaded = module.load(g.model().SerializeToString(), **options), load_streamed(g, 4, **options)
    signal = g.integers(-60, 60, 1, 3, 96, dtype=np.int8)
    assert_joined(loaded, run_blocks(loaded, signal, 4, 2), [whole(signal)])
    with pytest.raises(module.UsageError, match="calibrate on longer signals"):
        load_streamed(g, 4, **options | {"dims": {"time": 40}})
