"""--quantize for models whose lengths vary, judged against ONNX Runtime on inputs that it has not seen."""

import numpy as np
import pytest
from varying_models import inputs_at, model_of, reference_of

import ingot as api

DIMS = {"n": (1, 40)}
FLOAT_PORTS = {"float_inputs": True, "float_outputs": True}
MODELS = {
    "convolutions and a mean": (
        "float[1, 4, n] x",
        """a = Conv<pads=[1, 1]>(x, $[8, 4, 3], $[8]) r = Relu(a)
        p = MaxPool<kernel_shape=[3], pads=[1, 1], strides=[2]>(r)
        b = Conv<pads=[2, 2]>(p, $[8, 8, 5], $[8]) m = ReduceMean(b, #[2]) y = Add(b, m)""",
    ),
    "attention": (
        "float[1, n, 8] x",
        """q = MatMul(x, $[8, 8]) k = MatMul(x, $[8, 8]) t = Transpose<perm=[0, 2, 1]>(k) s = MatMul(q, t)
        p = Softmax(s) c = MatMul(p, x) y = Add(c, q)""",
    ),
    "scores far below zero": (
        "float[1, n, 8] x",
        "s = MatMul(x, $[8, 2]) low = Sub(s, #150.0) y = Softmax<axis=1>(low)",
    ),
    "a recurrence": ("float[n, 1, 4] x", "y = GRU<hidden_size=6>(x, $[1, 18, 4], $[1, 18, 6])"),
    "tokens": ("int64[1, n] x", "e = Gather($[4, 8], x) h = MatMul(e, $[8, 8]) y = ReduceMax(h, #[1])"),
    "a join": ("float[n, 4] x", "h = MatMul(x, $[4, 4]) j = Concat<axis=0>(x, h) y = MatMul(j, $[4, 3])"),
}


def samples_of(model, lengths, seed=0):
    random = np.random.default_rng(seed)
    return [inputs_at(model, {"n": length}, random) for length in lengths]


def snr(got, wanted):
    return 10 * np.log10(np.square(wanted).sum() / np.square(got - wanted).sum())


@pytest.mark.parametrize("name", MODELS)
def test_every_length_is_near_the_float_model(name):
    model = model_of(*MODELS[name])
    # No sample is as long as the range allows.
    calibration = samples_of(model, [*range(1, 31)] * 3)
    options = {"dims": DIMS, "quantize": "int8", "calibration": calibration, "optimize": "size", **FLOAT_PORTS}
    compiled, reference = api.load(model.SerializeToString(), **options), reference_of(model)
    (measured,) = compiled.info.quantization.outputs
    assert measured.snr > 25
    for length in (40, 17, 2, 1):
        tried = samples_of(model, [length] * 20, seed=length)
        wanted = np.array([reference.run(None, feeds)[0] for feeds in tried])
        assert snr(np.array([compiled(feeds["x"]) for feeds in tried]), wanted) > 23, length


def test_a_cache_is_kept_in_integers():
    nodes = """k = MatMul(x, $[8, 8]) keys = Concat<axis=1>(old, k) t = Transpose<perm=[0, 2, 1]>(keys)
        s = MatMul(x, t) p = Softmax(s) y = MatMul(p, keys)"""
    model = model_of("float[1, 1, 8] x, float[1, past, 8] old", nodes, "y, keys")
    *calibration, tried = np.random.default_rng(0).uniform(-1, 1, (9, 12, 1, 1, 8)).astype(np.float32)
    options = {"dims": {"past": (0, 15)}, "states": {"old": "keys"}, "quantize": "int8", **FLOAT_PORTS}
    compiled = api.load(model.SerializeToString(), calibration=[{"x": x} for x in calibration], **options)
    assert compiled.info.states[0].dtype.startswith("int")
    reference, cache, wanted = reference_of(model), np.zeros((1, 0, 8), np.float32), []
    for x in tried:
        y, cache = reference.run(None, {"x": x, "old": cache})
        wanted.append(y)
    assert snr(np.array([compiled(x) for x in tried]), np.array(wanted)) > 25


def test_a_folder_holds_samples_of_several_lengths(ingot, tmp_path):
    model = model_of(*MODELS["a join"])
    for length in (3, 9, 40):
        np.save(tmp_path / f"{length}.npy", [feeds["x"] for feeds in samples_of(model, [length] * 5)])
    flags = ["--dim", "n=1..40", "--quantize", "int8", "--calibration", tmp_path]
    ingot.call("verify", ingot.file(model), *flags, "--target", "cortex-m4")
    np.save(tmp_path / "41.npy", np.ones((5, 41, 4), np.float32))
    assert "must have the shape [N, 1..40, 4]" in ingot.refusal(model, flags=flags)


def test_a_nan_within_the_length_is_refused():
    model = model_of("float[n, 4] x", "h = MatMul(x, $[4, 4]) y = Sqrt(h)")
    with pytest.raises(api.InvalidError, match="computes NaN in the tensor 'y'"):
        api.inspect(model.SerializeToString(), dims=DIMS, quantize="int8", calibration=samples_of(model, range(1, 9)))
