"""The names, places and types that `model-compiler` gives placeholders."""

import numpy as np
import pytest
from c_programs import tool
from glow_models import INPUT, OUTPUT, quantized_classifier, rename
from onnx_models import Graph, assert_same, run_onnxruntime
from small_models import dense_model, model_from_text
from tflite_writer import BOOL, F32, I8, U8, Format, Model

# The number is what the reference SpookyHash V2 gives for "long_" * 120.
TRUNCATED = "_trunc_15180027060391394878"


def flipped(array):
    return (array ^ np.uint8(128)).view(np.int8)


def real(array, format):
    return (array.astype(np.float32) - format.zero) * np.float32(format.scale)


@pytest.mark.parametrize(
    ("file", "flags", "name", "entry"),
    [
        ("9my-net.v2.onnx", [], "A9my_net_v2", "A9my_net_v2"),
        ("x.onnx", ["-network-name=a.b", "-main-entry-name=2go"], "a_b", "A2go"),
        ("select.onnx", [], "select", "select"),
        ("default.onnx", [], "default", "default_model"),
    ],
)
def test_names_of_files_and_entry(glow, file, flags, name, entry):
    glow.call("-backend=CPU", "-model", glow.save(dense_model()[0], file), "-emit-bundle=out", *flags)
    files = {path.name for path in (glow.folder / "out").iterdir()}
    assert files == {f"{name}.{ending}" for ending in ("o", "h", "weights.bin", "weights.txt")}
    assert tool("nm", "-g", glow.folder / "out" / f"{name}.o").split()[1:] == ["T", entry]
    assert f"#define {name.upper()}_MEM_ALIGN 64\n" in glow.text(f"out/{name}.h")


def test_onnx_names_and_offsets(glow):
    graph = Graph()
    inputs = {"gpu_0/data:0": "gpu_0_data_0", "é": "__", "123": "A123", "a.b": "a_b", "a/b": "a_b__1", "a:b": "a_b__2"}
    inputs["w.0"] = "w_0__1"
    graph.input(graph.normal(3), "unused")
    x = graph.op("Sum", *(graph.input(graph.normal(1, 1, 4, 5), name) for name in inputs), graph.constant(1.0, "w/0"))
    outputs = {}
    for kind, node, output, macro in [
        ("Relu", "y", "y", "y__1"),
        ("Neg", None, "z", "z"),
        ("Abs", "y__7", "y__7", "y__7__1"),
        ("Floor", "q.r__5", "q/r__5", "q_r__1"),
        ("Identity", "same", "same", "same"),
        ("Ceil", None, "Neg_z", "Neg_z__1"),
        ("Softmax", None, "selected", "selected__1"),
        ("GlobalAveragePool", "pool", "pool", "pool__3"),
        ("Sign", "n", "unused.", "unused_"),
        ("Round", "m", "long/" * 120, ("long_" * 120)[: 500 - len(TRUNCATED)] + TRUNCATED),
    ]:
        graph.case(kind, x, name=node, results=[output])
        outputs[output] = macro
    glow.compile(graph.model())
    offsets = glow.offsets()
    assert list(offsets) == [*inputs.values(), *outputs.values()]
    assert list(offsets.values())[:9] == list(range(0, 9 * 128, 128))
    assert all(offset % 64 == 0 for offset in offsets.values())

    want = dict(zip(outputs.values(), run_onnxruntime(graph.model(), graph.feeds), strict=True))
    got = glow.outputs({macro: graph.feeds[name] for name, macro in inputs.items()}, want)
    for name, array in want.items():
        assert_same(got[name], array, name)


def test_tflite_names(glow):
    model = Model()
    rename(model, model.input(F32, (1, 4)), "unused")
    x = rename(model, model.input(F32, (1, 4)), "x:0")
    model.stored.tensors[x.index].shapeSignature = [1, -1]
    inner = rename(model, model.op("ABS", [x]), "a/b")
    for kind, name in [("NEG", "a.b"), ("SOFTMAX", "SOFTMAX"), ("FLOOR", "selected"), ("CEIL", ""), ("SIN", "y:0")]:
        model.returns(rename(model, model.op(kind, [inner], **({"beta": 1.0} if kind == "SOFTMAX" else {})), name))
    glow.compile(model)
    assert list(glow.offsets()) == ["x_0", "a_b__1", "SOFTMAX__1", "selected__1", "A", "y_0"]
    assert glow.types()["x_0"] == "float<1 x 4>"
    glow.compile(model, "-tflite-rename-tensors")
    assert list(glow.offsets()) == ["tensor1", *(f"tensor{index}" for index in range(3, 8))]


def test_model_input_sets_order_type_and_batch(glow):
    model = model_from_text("""(float[1, 3] a, float[N, 3] b, int64[1, 3] c, float[1, 3] d) => (float[?, 3] y) {
        e = Cast<to = 1>(c)  y = Sum(a, b, e, d) }""")
    flags = ["c,int32,[2,3]", "b,int8q,0.5,-3,[2,3]", "d", "a,float16,[2,3]"]
    glow.compile(model, *(f"-model-input={flag}" for flag in flags))
    assert glow.offsets() == {"c": 0, "b": 64, "d": 128, "a": 192, "y": 256}
    assert glow.types()["b"] == "i8[S:0.500000000 O:-3][-62.500,65.000]<2 x 3>"
    counts = np.arange(6).reshape(2, 3)
    inputs = {
        "a": counts.astype(np.float16),
        "b": (counts * 40 - 100).astype(np.int8),
        "c": -counts.astype(np.int32) * 7,
    }
    inputs["d"] = np.float32([[1, 2, 3]])
    want = (inputs["a"] + (inputs["b"] + 3.0) / 2 + inputs["c"] + inputs["d"]).astype(np.float32)
    assert_same(glow.outputs(inputs, {"y": want})["y"], want)


def test_symbols(glow):
    model = model_from_text("(float[N, T] x) => (float[N, T] y) { y = Relu(x) }")
    assert "-onnx-define-symbol=T,N" in glow.refusal(model, "-onnx-define-symbol=N,2")
    done = glow.compile(model, "-onnx-define-symbol=N,2", "-onnx-define-symbol", "T,0x10", "-onnx-define-symbol=U,1")
    assert glow.types() == {"x": "float<2 x 16>", "y": "float<2 x 16>"}
    assert "'U'" in done.stderr


@pytest.mark.parametrize(("kind", "gates", "name"), [("LSTM", 4, "cell"), ("GRU", 3, None), ("RNN", 1, "a/b")])
def test_rnn_states(glow, kind, gates, name):
    def layer(steps):
        graph = Graph()
        weights = [graph.normal(1, gates * 4, width) for width in (3, 4)]
        states = [graph.input(graph.normal(1, 2, 4), state) for state in ("h", "c")[: 2 if kind == "LSTM" else 1]]
        x = graph.input(graph.normal(3, 2, 3)[:steps], "x")
        results = ["y"] if steps == 1 else ["y", "last_h", "last_c"][: 1 + len(states)]
        graph.case(kind, x, *weights, None, None, *states, hidden_size=4, name=name, results=results)
        return graph

    whole = layer(3)
    y, *last = run_onnxruntime(whole.model(), whole.feeds)
    glow.compile(layer(1).model(), "-onnx-export-rnn-states", "-g")
    node = {"cell": "cell", None: "GRU_y", "a/b": "a_b"}[name]
    states = {f"{node}_Y_{state}": whole.feeds[state] for state in "hc" if state in whole.feeds}
    assert list(glow.offsets()) == ["x", *states, "y"]

    steps = [{"x": x} for x in whole.feeds["x"]]
    steps[0] |= states
    # The name is the application's to use.
    got = glow.run(steps, {"y": y[0], **states}, definitions="void net_reset(void) {}")
    assert_same(np.stack([step["y"] for step in got]), y)
    for state, want in zip(states, last, strict=True):
        assert_same(got[-1][state], want)


def test_uint8_becomes_int8(glow):
    model = quantized_classifier(U8)
    (x,), ((y,),) = model.steps[0], model.reference()
    glow.compile(model)
    assert glow.types()[INPUT].startswith("i8[S:0.039000001 O:-7]")
    assert_same(glow.outputs({INPUT: flipped(x)}, {OUTPUT: flipped(y)})[OUTPUT], flipped(y))
    glow.compile(model, "-tflite-uint8-to-int8=false")
    assert_same(glow.outputs({INPUT: x}, {OUTPUT: y})[OUTPUT], y)


@pytest.mark.parametrize("format", [I8, U8], ids=["int8", "uint8"])
def test_float_inputs_and_outputs(glow, ingot, format):
    model = quantized_classifier(format, softmax=False)
    stored = model.steps[0][0]
    limits = np.iinfo(format.dtype)
    stored.flat[:2] = limits.min, limits.max
    x = real(stored, format) + model.random(F32, stored.shape, -0.45 * format.scale, 0.45 * format.scale)
    x.flat[:2] = -np.inf, 1e30
    ((y,),) = model.reference()
    glow.compile(model, "-tflite-float-inputs", "-tflite-float-outputs")
    assert_same(glow.outputs({INPUT: x}, {OUTPUT: real(y, format)})[OUTPUT], real(y, format))
    signed = flipped(y) if format == U8 else y
    assert_same(ingot.run(model, [x], flags=["--float-inputs", "--uint8-as-int8"])[0], signed)
    assert_same(ingot.run(model, [stored], flags=["--float-outputs"])[0], real(y, format))


def test_float_softmax(glow):
    model = Model()
    x = rename(model, model.input(I8, (2, 7)), "x")
    shares = Format("int8", 1 / 256, -128)
    last = rename(model, model.op("SOFTMAX", [x], shares, beta=0.5), "last")
    model.returns(last, rename(model, model.op("RESHAPE", [last, [14]]), "inner"))
    glow.compile(model, "-tflite-float-softmax")
    powers = np.exp(real(model.steps[0][0], I8) / 2)
    want = {"last": powers / powers.sum(axis=1, keepdims=True)}
    want["inner"] = (np.round(want["last"] * 256) - 128).astype(np.int8).ravel()
    got = glow.outputs({"x": model.steps[0][0]}, want)
    assert_same(got["last"], want["last"])
    assert_same(got["inner"], want["inner"])


def test_float_softmax_in_a_branch(glow):
    """The integer softmax takes no notice of its output's scale."""
    model = Model()
    side, shares = model.subgraph(), Format("int8", 1 / 100)
    side.returns(side.op("SOFTMAX", [side.parameter(I8, (2, 7))], shares, beta=1.0))
    condition, x = rename(model, model.given(BOOL, [True]), "c"), rename(model, model.input(I8, (2, 7)), "x")
    chosen = model.op("IF", [condition, x], shares, thenSubgraphIndex=side.index, elseSubgraphIndex=side.index)
    model.returns(rename(model, chosen, "y"))
    glow.compile(model, "-tflite-float-softmax")
    inputs = dict(zip("cx", model.steps[0], strict=True))
    powers = np.exp(real(inputs["x"], I8))
    want = np.round(100 * powers / powers.sum(axis=1, keepdims=True)).astype(np.int8)
    assert_same(glow.outputs(inputs, {"y": want})["y"], want)


def test_bias_scales(glow):
    def output(model, *flags):
        glow.compile(model, *flags)
        return glow.outputs({INPUT: model.steps[0][0]}, {OUTPUT: model.reference()[0][0]})[OUTPUT]

    doubled = quantized_classifier(bias_error=1.0, softmax=False)
    assert "-tflite-bias-scale-check-max-error" in glow.refusal(quantized_classifier(bias_error=1e-5))
    assert_same(output(doubled, "-tflite-bias-scale-check-max-error=1.5"), doubled.reference()[0][0])

    meant = quantized_classifier(softmax=False)
    bias = meant.root.buffers[-1]
    bias.data = (bias.data.view(np.int32) * 2).view(np.uint8)
    assert not np.array_equal(meant.reference(), doubled.reference())
    assert_same(output(doubled, "-tflite-bias-scale-check-throw-error=false"), meant.reference()[0][0])
