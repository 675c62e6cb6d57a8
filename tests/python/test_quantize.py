"""--quantize: what it makes of float networks, judged against ONNX Runtime on inputs that it has not seen."""

import functools
import re
import subprocess

import float_networks as networks
import numpy as np
import onnxruntime
import pytest
from conftest import ROOT

import ingot as api

FLOAT_PORTS = {"float_inputs": True, "float_outputs": True}
NETWORKS = {
    "classifier": networks.classifier,
    "mobile": networks.mobile,
    "transformer": networks.transformer,
    "rnn": functools.partial(networks.recurrent, "RNN"),
    "gru": functools.partial(networks.recurrent, "GRU", linear_before_reset=1),
    "gru-reset-first": functools.partial(networks.recurrent, "GRU"),
    "lstm": functools.partial(networks.recurrent, "LSTM", direction="bidirectional"),
}


def rows(samples):
    return [dict(zip(samples, row, strict=True)) for row in zip(*samples.values(), strict=True)]


def exact(net, samples):
    session = onnxruntime.InferenceSession(net.model().SerializeToString())
    return np.array([session.run(["y"], row)[0] for row in rows(samples)])


def results(model, samples):
    """The output y, through the ports' scales."""

    def stored(port, x):
        if port.scale is None:
            return x
        limits = np.iinfo(port.dtype)
        return np.clip(np.rint(x / port.scale) + port.zero_point, limits.min, limits.max).astype(port.dtype)

    inputs = [{port.name: stored(port, row[port.name]) for port in model.inputs} for row in rows(samples)]
    y = np.array([model.run(row)["y"] for row in inputs], np.float64)
    return (y - model.outputs[0].zero_point) * (model.outputs[0].scale or 1)


def snr(got, want):
    return 10 * np.log10((want**2).sum() / ((got - want) ** 2).sum())


def quantized(net, quantize="int8", count=200, **options):
    return api.load(net.model(), quantize=quantize, calibration=net.samples(count), optimize="size", **options)


def tried(net, model):
    samples = net.samples(100)
    return snr(results(model, samples), exact(net, samples))


def precisions(model):
    return {layer.name: layer.precision for layer in model.info.quantization.layers}


@pytest.mark.parametrize("kind", NETWORKS)
def test_int8_is_accurate_and_the_summary_says_how_much(kind):
    net = NETWORKS[kind]()
    model = quantized(net)
    assert [port.dtype for port in model.outputs] == ["int8"]
    assert set(precisions(model).values()) == {"int8"}
    measured = tried(net, model)
    assert measured > 30
    assert model.info.quantization.outputs[0].snr == pytest.approx(measured, abs=2)


@pytest.mark.parametrize("kind", ["mobile", "transformer", "lstm"])
def test_int16_is_more_accurate(kind):
    net = NETWORKS[kind]()
    model = quantized(net, "int16")
    assert [port.dtype for port in model.outputs] == ["int16"]
    assert set(precisions(model).values()) == {"int16"}
    assert tried(net, model) > 40


@pytest.mark.parametrize("kind", ["mobile", "transformer", "lstm"])
def test_a_core_without_floats_needs_none_and_agrees_with_the_interpreter(ingot, tmp_path, kind):
    net = NETWORKS[kind]()
    np.savez(tmp_path / "samples.npz", **net.samples(20))
    flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npz"]
    folder, _ = ingot.compile(net.model(), target="cortex-m0plus", flags=flags)
    imports = subprocess.check_output(["arm-none-eabi-nm", "-u", folder / "model.o"], text=True)
    assert not re.findall(r"__aeabi_(?:[fd]\w+|\w+2[fd])", imports)
    facts = ingot.facts("verify", ingot.file(net.model()), "--target", "cortex-m0plus", *flags)
    assert facts["agrees"] and facts["outputs"][0]["error"] == 0


def test_float_ports_give_the_same_bytes_on_every_target(ingot, tmp_path):
    net = networks.classifier()
    np.savez(tmp_path / "samples.npz", **net.samples(20))
    flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npz", "--float-inputs", "--float-outputs"]
    inputs = rows(net.samples(8))
    targets = ["host", "cortex-m4", "rv32imc"]
    runs = [np.array(ingot.run_steps(net.model(), inputs, target=target, flags=flags)) for target in targets]
    assert runs[0].dtype == np.float32 and len({run.tobytes() for run in runs}) == 1


def test_unusual_layers():
    net = networks.oddities()
    model = quantized(net, **FLOAT_PORTS)
    assert tried(net, model) > 30
    layers = model.info.quantization.layers
    assert [layer.kind for layer in layers if "float" in layer.precision] == ["cumulate"]
    best = model.info.quantization.outputs[1]
    assert best.snr is None and 0.9 < best.agreement <= 1


def test_a_mask_works_though_no_sample_had_one():
    net = networks.transformer()
    samples = net.samples(100)
    samples["mask"][:] = 1
    assert tried(net, api.load(net.model(), quantize="int8", calibration=samples, optimize="size")) > 30


def test_the_error_of_a_state_does_not_grow():
    net = networks.recurrent("LSTM", steps=1)
    states = {"h": "next_h", "c": "next_c"}
    model = quantized(net, count=500, states=states, **FLOAT_PORTS)
    assert {state.dtype for state in model.info.states} <= {"int8", "int16", "int32"}
    signal = net.samples(4000)
    got, want = results(model, signal), results(api.load(net.model(), states=states), signal)
    assert snr(got[:200], want[:200]) > 35 and snr(got[-500:], want[-500:]) > 35


def test_four_bit_weights_halve_the_flash(tmp_path):
    net = networks.unrolled(2)
    options = {"quantize": "int8", "calibration": net.samples(200), "target": "cortex-m4", "optimize": "size"}
    whole, half = (api.compile(net.model(), tmp_path, weight_bits=bits, **options).constant_bytes for bits in (8, 4))
    assert whole - half > 0.9 * 64 * 64
    assert tried(net, quantized(net, weight_bits=4)) > 17


def test_steps_that_share_weights_still_share_them(tmp_path):
    net = networks.unrolled(12)
    options = {"quantize": "int8", "calibration": net.samples(50), "target": "cortex-m4", "optimize": "size"}
    assert api.compile(net.model(), tmp_path, **options).constant_bytes < 3 * 64 * 64
    assert tried(net, quantized(net)) > 30


@pytest.mark.parametrize("ports", [{}, FLOAT_PORTS])
def test_scores_do_not_drown_beside_boxes(ports):
    net = networks.detector()
    model = quantized(net, **ports)
    assert ports or "'y' is int32" in model.info.notes[0]
    samples = net.samples(20)
    assert snr(results(model, samples)[:, :, 4:], exact(net, samples)[:, :, 4:]) > 35


def test_a_power_spectrum_stays_in_float_up_to_its_logarithm():
    net = networks.log_spectrum()
    model = quantized(net, **FLOAT_PORTS)
    assert list(precisions(model).values()) == ["float", "float", "int8"]
    assert tried(net, model) > 35


def test_a_cache_of_another_layout_does_not_share_its_scale_with_a_convolution():
    net = networks.Network()
    gains = np.geomspace(0.003, 3, 8)
    old = net.op("Reshape", net.parameter(np.float32, [96], "flat"), [1, 8, 2, 6])
    both = net.op("Concat", old, net.conv(net.source("x", [1, 4, 1, 6]), 4, 8, gains=gains), axis=2)
    net.named(net.conv(both, 8, 8, 3, groups=8, gains=1 / gains), "y")
    net.named(net.op("Reshape", net.op("Slice", both, [1], [3], [2]), [96]), "next")
    states, signal = {"flat": "next"}, net.samples(100)
    model = quantized(net, states=states, **FLOAT_PORTS)
    assert snr(results(model, signal), results(api.load(net.model(), states=states), signal)) > 28


def test_pixels_are_not_rounded_again():
    net = networks.Network()
    x = net.source("x", [1, 3, 8, 8], lambda count: net.integers(0, 256, count, 1, 3, 8, 8, dtype=np.uint8), np.uint8)
    net.named(net.conv(net.op("Div", net.op("Cast", x, to=1), 255.0), 3, 8, 3), "y")
    graph = api.dump(net.model(), "graph", quantize="int8", calibration=net.samples(20))
    assert "map(" not in graph
    assert tried(net, quantized(net, **FLOAT_PORTS)) > 42


def pixels(net, shape, zero=0):
    x = net.source("x", shape, lambda count: net.integers(0, 256, count, *shape, dtype=np.uint8), np.uint8)
    return net.op("Div", net.op("Sub", net.op("Cast", x, to=1), float(zero)), 128.0)


def test_pixels_with_a_zero_point_are_normalised():
    net = networks.Network()
    net.named(net.layer_norm(pixels(net, [1, 4, 32], zero=128), 32), "y")
    assert tried(net, quantized(net, **FLOAT_PORTS)) > 42


def test_a_constant_beside_pixels_is_not_clipped_to_their_range():
    net = networks.Network()
    x = net.op("Concat", pixels(net, [1, 4, 16]), 3 * net.normal(1, 1, 16), axis=1)
    net.named(net.dense(x, 16, 8), "y")
    assert tried(net, quantized(net, **FLOAT_PORTS)) > 30


def test_a_tensor_that_shares_a_filter_with_pixels_is_not_clipped_to_their_range():
    net = networks.Network()
    shared = net.constant(net.weights(16, 8))
    first = net.op("MatMul", pixels(net, [4, 16]), shared)
    other = net.op("Mul", net.dense(net.source("z", [16, 4]), 4, 4), 5.0)
    second = net.op("MatMul", net.op("Transpose", other, perm=[1, 0]), shared)
    # The formula makes `other` 16 bits wide, so the product reads a copy.
    net.named(net.op("Sum", first, second, net.op("ReduceMean", net.op("Tanh", other))), "y")
    assert tried(net, quantized(net, **FLOAT_PORTS)) > 30


def test_a_convolution_of_constants_that_is_too_large_to_fold():
    net = networks.Network()
    pattern = net.conv(net.normal(1, 256, 32, 32), 256, 256, 3)
    net.named(net.op("Add", pattern, net.source("x", [1, 256, 1, 1])), "y")
    model, samples = quantized(net, count=4, **FLOAT_PORTS), net.samples(2)
    assert "conv" in [layer.kind for layer in model.info.quantization.layers]
    assert snr(results(model, samples), exact(net, samples)) > 30


@pytest.mark.parametrize(("size", "kind", "factor"), [(1e-4, "Mul", 2e4), (1e4, "Div", 1e4), (1e4, "Mul", 1e-4)])
def test_large_numbers_that_are_scaled_before_a_softmax_are_no_masks(size, kind, factor):
    net = networks.Network()
    x = net.source("x", [1, 16], lambda count: net.normal(count, 1, 16) * np.float32(size))
    net.named(net.op("Softmax", net.op(kind, x, factor)), "y")
    assert tried(net, quantized(net)) > 30


def some(net, *shape):
    """A mask whose first element is always true."""
    first = np.arange(np.prod(shape)).reshape(shape) == 0
    return net.source("mask", shape, lambda count: first | (net.random.random((count, *shape)) < 0.7), np.bool_)


def test_positions_beside_a_mask_are_not_clipped():
    net = networks.Network()
    places = net.source("places", [1, 16], lambda count: net.integers(0, 1000, count, 1, 16), np.int64)
    x = net.op("Add", net.source("x", [1, 16]), net.op("Mul", net.op("Cast", places, to=1), 0.004))
    net.named(net.op("Softmax", net.op("Where", some(net, 1, 16), x, -1e9)), "y")
    assert tried(net, quantized(net)) > 30


@pytest.mark.parametrize(("kind", "filler"), [("ReduceMax", -1e9), ("ReduceMin", 1e9)])
def test_a_mask_before_an_extreme_does_not_widen_the_range(kind, filler):
    net = networks.Network()
    x = net.op("Where", some(net, 1, 8, 1), net.dense(net.source("x", [1, 8, 16]), 16, 16), filler)
    net.named(net.dense(net.op(kind, x, [1]), 16, 4), "y")
    assert tried(net, quantized(net)) > 30


def test_an_infinite_mask_before_a_maximum_and_its_formula_needs_no_floats():
    net = networks.Network()
    x = net.op("Where", some(net, 1, 8, 1), net.dense(net.source("x", [1, 8, 16]), 16, 16), -np.inf)
    net.named(net.dense(net.op("Relu", net.op("ReduceMax", x, [1])), 16, 4), "y")
    model = quantized(net)
    assert "float" not in precisions(model).values() and tried(net, model) > 30


def test_the_lowest_float_as_a_pools_padding_does_not_widen_the_range():
    net = networks.Network()
    x = net.op("Pad", net.conv(net.source("x", [1, 3, 8, 8]), 3, 8), [0, 0, 0, 0, 0, 0, 1, 1], np.finfo("f").min)
    net.named(net.conv(net.op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2]), 8, 4), "y")
    assert tried(net, quantized(net)) > 30


@pytest.mark.parametrize(("rows", "port"), [(20, "int8"), (1000, "float32")])
def test_indices_that_are_given_as_floats_stay_exact(rows, port):
    net = networks.Network()
    x = net.source("x", [1, 8], lambda count: net.integers(0, rows, count, 1, 8, dtype=np.float32))
    net.named(net.dense(net.op("Gather", net.normal(rows, 16), net.op("Cast", x, to=7)), 16, 4), "y")
    model = quantized(net)
    assert model.inputs[0].dtype == port and (port == "int8" or "'x' stays float32" in model.info.notes[0])
    assert tried(net, model) > 30


@pytest.mark.parametrize("ports", [{}, FLOAT_PORTS])
def test_an_index_among_real_features_stays_exact(ports):
    net = networks.Network()
    x = net.source(
        "x", [1, 9], lambda count: np.dstack([net.integers(0, 20, count, 1, 1, dtype="f"), net.normal(count, 1, 8)])
    )
    row = net.op("Gather", net.normal(20, 8), net.op("Cast", net.op("Gather", x, 0, axis=1), to=7))
    net.named(net.dense(net.op("Concat", row, net.op("Slice", x, [1], [9], [1]), axis=1), 16, 4), "y")
    assert tried(net, quantized(net, **ports)) > 30


@pytest.mark.parametrize(("kind", "step"), [("Equal", 1), ("Equal", 0.7), ("Floor", 1), ("Cast", 1)])
def test_a_code_among_real_features_stays_exact(kind, step):
    net, codes = networks.Network(), np.arange(8, dtype=np.float32) * np.float32(step)
    x = net.source(
        "x", [1, 9], lambda count: np.dstack([codes[net.integers(0, 5, count, 1, 1)], net.normal(count, 1, 8)])
    )
    code = net.op("Gather", x, 0, axis=1)
    if kind == "Equal":
        row = net.op("Cast", net.op("Equal", code, codes[None]), to=1)
    else:
        index = net.op("Cast", code, to=2) if kind == "Cast" else net.op(kind, code)
        row = net.op("Gather", net.normal(5, 8), net.op("Cast", index, to=7))
    net.named(net.dense(net.op("Concat", row, net.op("Slice", x, [1], [9], [1]), axis=1), 16, 4), "y")
    assert tried(net, quantized(net)) > 30


def test_inputs_of_very_different_sizes_share_a_filter():
    net = networks.Network()
    shared = net.constant(net.weights(16, 8))
    large = net.source("x", [1, 16], lambda count: net.normal(count, 1, 16) + 1)
    small = net.source("z", [1, 16], lambda count: net.normal(count, 1, 16) / 1000)
    net.named(net.op("MatMul", small, shared), "y").named(net.op("MatMul", large, shared), "other")
    assert tried(net, quantized(net)) > 30


def test_a_shared_filter_shrinks_its_input_step_by_step():
    net = networks.Network()
    x, shared = net.source("x", [1, 16]), net.constant(net.weights(16, 16) / 20)
    for _ in range(3):
        x = net.op("MatMul", x, shared)
    assert tried(net, quantized(net.named(x, "y"))) > 28


@pytest.mark.parametrize(
    "sizes", [np.geomspace(0.01, 1000, 8), [1e5, 1, 1, 1, 1, 1, 1, 1], [1e-4, 1, 1, 1, 1, 1, 1, 1]]
)
@pytest.mark.parametrize("folded", [False, True])
def test_the_features_of_a_float_input_keep_their_own_scales(sizes, folded):
    net, sizes = networks.Network(), np.float32(sizes)
    x = net.source("x", [1, 8], lambda count: (net.normal(count, 1, 8) + 1) * sizes)
    x = x if folded else net.op("Div", net.op("Sub", x, sizes), sizes)
    net.named(net.op("MatMul", x, net.weights(8, 4) / (sizes[:, None] if folded else 1)), "y")
    assert tried(net, quantized(net, **FLOAT_PORTS)) > 30


def test_a_mask_does_not_widen_the_range_of_a_log_softmax():
    net = networks.Network()
    x = net.op("LogSoftmax", net.op("Where", some(net, 1, 16), net.source("x", [1, 16]), -1e9))
    net.named(net.op("Exp", net.op("Reshape", x, [4, 4])), "y")
    assert tried(net, quantized(net)) > 30


@pytest.mark.parametrize("filler", [-1e4, -1e9, -np.inf])
def test_the_values_of_a_masked_output_do_not_drown(filler):
    net = networks.Network()
    x = net.dense(net.op("Relu", net.dense(net.source("x", [1, 16]), 16, 16)), 16, 16)
    net.named(net.op("Where", some(net, 1, 16), x, filler), "y")
    model, samples = quantized(net), net.samples(20)
    got, want, mask = results(model, samples), exact(net, samples), samples["mask"]
    assert snr(got[mask], want[mask]) > 30 and np.array_equal(got[~mask], want[~mask])
    assert "'y' stays float32" in model.info.notes[0]


def test_a_mask_in_a_softmax_that_is_written_out():
    net = networks.Network()
    x = net.op("Add", net.dense(net.source("x", [8, 8]), 8, 8), np.triu(np.full((8, 8), -1e9, np.float32), 1))
    terms = net.op("Exp", net.op("Sub", x, net.op("ReduceMax", x, [1])))
    net.named(net.op("Div", terms, net.op("ReduceSum", terms, [1])), "y")
    assert tried(net, quantized(net)) > 30


def test_an_input_marks_missing_values_with_a_huge_number():
    net = networks.Network()
    x = net.source("x", [1, 16], lambda count: np.where(net.normal(count, 1, 16) > 1, -9999, net.normal(count, 1, 16)))
    net.named(net.dense(net.op("Where", net.op("Less", x, -9000.0), 0.0, x), 16, 4), "y")
    assert tried(net, quantized(net)) > 30


def test_a_feature_in_large_units_is_no_filler():
    net, means, spreads = networks.Network(), np.float32([101325, 20, 50, 3]), np.float32([800, 5, 10, 1])
    x = net.source("x", [1, 4], lambda count: net.normal(count, 1, 4) * spreads + means)
    net.named(net.dense(net.op("Div", net.op("Sub", x, means), spreads), 4, 4), "y")
    model = quantized(net, **FLOAT_PORTS)
    assert set(precisions(model).values()) == {"int8"}
    assert tried(net, model) > 30


def with_a_weak_layer():
    """The second layer takes a small difference of large inputs."""
    net = networks.Network()
    x = net.dense(net.source("x", [1, 16]), 16, 16, name="first")
    common = net.op("Mul", net.op("Gemm", x, np.ones((16, 16), np.float32), name="common"), 16.0)
    x = net.op("Gemm", net.op("Add", x, common), np.eye(16, dtype=np.float32) - np.float32(1 / 16), name="weak")
    return net.named(net.dense(net.op("Relu", x), 16, 8, name="last"), "y")


def test_a_collapse_is_explained_and_can_be_cured():
    net = with_a_weak_layer()
    model = quantized(net, **FLOAT_PORTS)
    assert tried(net, model) < 15 and "--min-snr" in model.info.notes[0]
    assert max(model.info.quantization.layers, key=lambda layer: layer.blame).name == "weak"

    model = quantized(net, min_snr=30, **FLOAT_PORTS)
    assert tried(net, model) > 29
    assert precisions(model)["weak"] != "int8" and precisions(model)["last"] == "int8"


def test_a_ratio_that_the_ports_forbid_is_refused():
    with pytest.raises(api.InvalidError, match=r"--min-snr 100 cannot be reached.*--float-outputs"):
        quantized(networks.detector(), count=20, min_snr=100)


def test_layers_are_left_in_float_by_name():
    net = networks.classifier()
    model = quantized(net, keep_float=["sec*", "softmax"])
    assert precisions(model) == {"first": "int8", "second": "float", "third": "int8", "last": "float"}
    assert [port.dtype for port in (*model.inputs, *model.outputs)] == ["int8", "int8"]
    assert tried(net, model) > 30
    with pytest.raises(api.UsageError, match=r"'thrid'.*did you mean 'third'"):
        quantized(net, keep_float="thrid")


def test_the_summary(ingot, tmp_path):
    net = networks.classifier()
    np.save(tmp_path / "x.npy", net.samples(100)["x"])
    flags = ["--quantize", "int8", "--calibration", tmp_path / "x.npy", "--report"]
    text = ingot.call("compile", ingot.file(net.model()), "-o", tmp_path, *flags).stdout
    assert re.search(r"quantised +4 layers in int8\nsamples +80 fitted, and 20 held out", text)
    assert re.search(r"error +y: SNR [34]\d\.\d dB, top-1 agreement (9\d|100)\.0%\nblame +\w+ \(\w+\): \d+%", text)


def stopping_loop(by_floats):
    """Collects the steps of a recurrence, until their number or their sum passes a limit."""
    net, body = networks.Network(), networks.Network()
    x = net.source("x", [1, 8])
    limit = net.source("limit", [], lambda count: net.integers(1, 5, count), np.int64)
    trip, _, state = body.parameter(np.int64, []), body.parameter(bool, []), body.parameter(np.float32, [1, 8])
    state = body.op("Tanh", body.dense(state, 8, 8))
    measure = body.op("Cast", body.op("ReduceSum", state, keepdims=0), to=7) if by_floats else trip
    body.output(body.op("Less", measure, limit), state, body.op("Identity", state))
    return net.named(net.op("Loop", 6, True, x, body=body.graph(), results=2)[1], "y")


def test_a_loop_is_refused_only_if_floats_decide_its_length():
    net = stopping_loop(by_floats=False)
    model, session = quantized(net, **FLOAT_PORTS), onnxruntime.InferenceSession(net.model().SerializeToString())
    for row in rows(net.samples(5)):
        row["limit"] = np.asarray(row["limit"])
        got, (want,) = model.run(row)["y"], session.run(None, row)
        assert got.shape == want.shape and snr(got, want) > 30
    with pytest.raises(api.UnsupportedError, match="a length that the values of floats decide"):
        quantized(stopping_loop(by_floats=True))


def test_a_float16_model():
    net = networks.Network()
    x = net.source("x", [1, 16], lambda count: net.normal(count, 1, 16, dtype=np.float16), np.float16)
    x = net.op("Tanh", net.op("MatMul", x, net.weights(16, 16).astype(np.float16)))
    net.named(net.op("Sigmoid", net.op("MatMul", x, net.weights(16, 4).astype(np.float16))), "y")
    model = quantized(net)
    assert [port.dtype for port in (*model.inputs, *model.outputs)] == ["int8", "int8"]
    assert tried(net, model) > 30


@pytest.mark.parametrize("cause", ["is float64", "integers that are not constant", "'total' .* stay in float"])
def test_the_refusal_says_why_no_layer_is_quantised(cause):
    net, dtype = networks.Network(), np.float64 if "64" in cause else np.float32
    x = net.source("x", [1, 8], lambda count: net.normal(count, 1, 8, dtype=dtype), dtype)
    weights = net.weights(8, 4).astype(dtype)
    if "integers" in cause:
        codes = net.source("w", [8, 4], lambda count: net.integers(-99, 99, count, 8, 4, dtype=np.int8), np.int8)
        weights = net.op("DequantizeLinear", codes, 0.01)
    net.named(net.op("CumSum", x, 1, name="total") if "total" in cause else net.op("MatMul", x, weights), "y")
    with pytest.raises(api.InvalidError, match=cause):
        quantized(net, count=20)


def test_a_quantised_model_is_refused():
    samples = np.random.default_rng(0).integers(-128, 128, (9, 1, 8, 8, 1))
    with pytest.raises(api.InvalidError, match="quantised already"):
        api.inspect(ROOT / "examples" / "digits" / "digits_int8.tflite", quantize="int8", calibration=samples)
