"""Models that are joined into one function by --then."""

import json

import numpy as np
import onnx
import pytest
import tflite_writer
from small_models import model_from_text

import ingot as module

X = np.arange(6, dtype=np.float32).reshape(2, 3) - 2
TEXTS = {
    "double": "(float[2, 3] x) => (float[2, 3] y) { y = Add(x, x) }",
    "square": "(float[2, 3] x) => (float[2, 3] y) { y = Mul(x, x) }",
    "both": "(float[2, 3] x) => (float[2, 3] minus, float[2, 3] size) { minus = Neg(x)  size = Abs(x) }",
    "subtract": "(float[2, 3] size, float[2, 3] x) => (float[2, 3] minus) { minus = Sub(size, x) }",
    "total": "(float[2, 3] x, float[2, 3] h) => (float[2, 3] y, float[2, 3] g) { y = Add(x, h)  g = Identity(y) }",
    "flat": "(float[1, 6] x) => (float[1, 6] y) { y = Neg(x) }",
    "open": "(float[batch, frames, bands, 1] x) => (float[batch, frames, bands, 1] y) { y = Neg(x) }",
    "turned": "(float[3, 2] x) => (float[3, 2] y) { y = Neg(x) }",
    "twice": "(float[2, 3] x) => (float[2, 3] y) { minus = Neg(x)  y = Mul(minus, x) }",
    "image": "(float[1, 3, 2, 2] x) => (float[1, 3, 2, 2] y) { y = Neg(x) }",
    "noisy": "(float[2, 3] x) => (float[2, 3] y) { noise = RandomNormalLike(x)  y = Sub(noise, x) }",
    "cache": "(float[2, 3] x, float[n, 3] h) => (float[2, 3] y, float[m, 3] g) {"
    " g = Concat<axis=0>(h, x)  top = ReduceMax(g)  y = Add(x, top) }",
    "found": "(float[2, 3] x) => (int64[2, n] at) { at = NonZero(x) }",
    "counted": "(int32 x) => (int32 count) { count = Add(x, x) }",
    "rows": "(float[count, 3] z) => (float[count, 3] w) { w = Neg(z) }",
    "whole": "(int32[2, 3] x) => (int32[2, 3] y) { y = Neg(x) }",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chains")
    for name, text in TEXTS.items():
        onnx.save(model_from_text(text), folder / f"{name}.onnx")
    return {name: folder / f"{name}.onnx" for name in TEXTS}


def words(files, line):
    return [files.get(word, word) for word in line.split()]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("double --then square", [4 * X * X]),
        ("square --then double --then double", [4 * X * X]),
        ("double --then twice --cut-output minus", [-2 * X]),
        ("twice --cut-output minus --then double", [-2 * X]),
        ("double --then flat", [-2 * X.reshape(1, 6)]),
        ("double --then open", [-2 * X.reshape(1, 2, 3, 1)]),
        ("both --then double --feed x=minus", [abs(X), -2 * X]),
        ("both --then subtract --feed size=minus --feed x=size", [-X - abs(X)]),
        ("both --then double --feed x=size --then square --feed x=size", [-X, 2 * abs(X), X * X]),
    ],
)
def test_outputs_feed_inputs(ingot, files, line, expected):
    first, *flags = words(files, line)
    for got, want in zip(ingot.run(first, [X], flags=flags), expected, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_what_is_not_joined_stays_a_port(ingot, files):
    facts = ingot.facts("inspect", *words(files, "both --then subtract"))
    assert [port["name"] for port in facts["inputs"]] == ["x", "subtract/x"]
    assert [port["name"] for port in facts["outputs"]] == ["minus", "subtract/minus"]
    _, difference = ingot.run(files["both"], [X, X + 5], flags=["--then", files["subtract"]])
    np.testing.assert_array_equal(difference, abs(X) - X - 5)


def test_each_model_keeps_its_state(ingot, files):
    flags = words(files, "--state h=g --then total --state h=g")
    steps = ingot.run_steps(files["total"], [[X]] * 3, flags=flags, target="cortex-m4")
    np.testing.assert_array_equal([y for (y,) in steps], [X, 3 * X, 6 * X])


def test_a_renamed_state_keeps_its_length(ingot, files):
    def lengths(first, line):
        states = ingot.compile(files[first], flags=words(files, line))[1]["states"]
        return {state["name"]: state["varying"][0]["length"] for state in states if state.get("varying")}

    cache = "--state h=g --dim n=0..8"
    assert lengths("cache", f"{cache} --then cache {cache}") == {"h": "n", "cache/h": "cache/n"}
    assert lengths("total", f"--state h=g --then cache {cache}") == {"cache/h": "n"}


def test_a_length_that_feeds_stays_with_its_output(ingot, files):
    outputs = module.load(files["found"], then=(files["counted"], {"feeds": {"x": "at_length"}})).run({"x": X})
    np.testing.assert_array_equal(outputs["at"], np.nonzero(X))
    assert outputs["count"] == 10
    assert "is the length of" in ingot.refusal(files["counted"], flags=words(files, "--then rows --dim count=1..4"))


def passing_on(format):
    model = tflite_writer.Model()
    model.expect(model.op("RESHAPE", [model.parameter(format, (2, 3)), [2, 3]]))
    return model


def test_numbers_are_converted_between_models(ingot, files):
    halves, quarters = (
        ingot.file(passing_on(tflite_writer.Format(dtype, scale, zero)))
        for dtype, scale, zero in [("int8", 0.5, -3), ("uint8", 0.25, 100)]
    )
    flags = ["--then", halves, "--then", quarters]
    np.testing.assert_array_equal(ingot.run(files["double"], [X + 0.1], flags=flags)[0], 8 * X + 100)
    np.testing.assert_array_equal(ingot.run(files["double"], [X], flags=["--float-outputs", *flags])[0], 2 * X)

    # Stored numbers without a scale stay as they are, whatever becomes of the chain's own ports.
    plain = passing_on(tflite_writer.Format("int8"))
    (y,) = ingot.run(plain, [X.astype(np.int8)], flags=["--then", halves, "--float-inputs", "--float-outputs"])
    np.testing.assert_array_equal(y, (X + 3) / 2)


def test_an_image_is_adapted_for_the_chain(ingot, files):
    pixels = np.arange(12, dtype=np.uint8).reshape(1, 2, 2, 3)
    (y,) = ingot.run(files["image"], [pixels], flags=words(files, "--then image --channels-last x --pixels x=4/2"))
    np.testing.assert_array_equal(y, (pixels.transpose(0, 3, 1, 2) - 4.0) / 2)


def test_a_chain_is_quantised_as_a_whole(ingot, files, tmp_path):
    np.savez(tmp_path / "samples.npz", x=np.linspace(-3, 3, 120, dtype=np.float32).reshape(20, 2, 3))
    flags = ["--then", files["square"], "--quantize", "int16", "--calibration", tmp_path / "samples.npz"]
    assert ingot.compile(files["double"], flags=flags)[1]["outputs"][0]["dtype"] == "int16"
    (y,) = ingot.run(files["double"], [X], flags=[*flags, "--float-inputs", "--float-outputs"])
    np.testing.assert_allclose(y, 4 * X * X, atol=0.01)
    with pytest.raises(module.UsageError, match="as a whole"):
        module.inspect(files["double"], then=(files["square"], {"updatable": True}))


def test_a_chain_is_streamed_as_a_whole(files):
    with pytest.raises(module.UsageError, match="streamed as a whole"):
        module.inspect(files["double"], then=(files["square"], {"streams": {"x": (1, 1)}}))


def test_every_command_takes_a_chain(ingot, files, tmp_path):
    chain = words(files, "double --then square")
    ingot.call("verify", *chain)
    assert len(ingot.facts("profile", *chain)["layers"]) == 1
    entries = ["--entry", f"a={files['square']}", "--entry", f"b={files['double']}", "--then", files["flat"]]
    ingot.call("compile", "-o", tmp_path, "--name", "two", *entries)
    facts = json.loads((tmp_path / "two.json").read_text())
    assert [entry["outputs"][0]["shape"] for entry in facts["entries"]] == [[2, 3], [1, 6]]


def test_python(files):
    np.testing.assert_array_equal(module.load(files["double"], then=files["square"])(X), 4 * X * X)
    then = [(onnx.load(files["subtract"]), {"feeds": {"size": "minus", "x": "size"}}), files["double"].read_bytes()]
    np.testing.assert_array_equal(module.load(files["both"], then=then)(X), -2 * (X + abs(X)))
    with pytest.raises(module.UsageError, match="no option 'feed'"):
        module.inspect(files["double"], then=(files["square"], {"feed": {}}))
    with pytest.raises(module.UsageError, match="then: expected a model"):
        module.inspect(files["double"], then=[3])


@pytest.mark.parametrize(
    ("line", "message", "status"),
    [
        ("double --then turned", "turned.onnx: its input 'x' is float32[3, 2], so 'y', which is float32[2, 3]", 1),
        ("double --then whole", "cannot feed it", 1),
        ("both --then double", "--feed INPUT=OUTPUT; its inputs are 'x', and the outputs before it are 'minus',", 1),
        ("both --then double --feed z=size", "names no input 'z'", 1),
        ("both --then double --feed x=z", "names no output 'z'", 1),
        ("both --then double --feed x=size --feed x=minus", "twice", 1),
        ("double --then missing.onnx", "cannot read missing.onnx", 1),
        ("both --feed x=size --then double", "must follow", 2),
    ],
)
def test_refusals(ingot, files, line, message, status):
    first, *flags = words(files, line)
    assert message in ingot.refusal(first, flags=flags, status=status)


def test_chained_models_draw_from_one_generator(ingot, files):
    flags = ["--then", str(files["noisy"])]
    results = [ingot.run(files["noisy"], [X], flags=["--input-value", f"random_seed={n}", *flags])[0] for n in (0, 1)]
    # Equal draws would cancel.
    assert np.abs(results[0] - X).min() > 1e-4
    assert not np.array_equal(*results)
