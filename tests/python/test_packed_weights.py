"""Weights that stay as small in the bundle as they are in the model: in blocks, in float16, and tied."""

from functools import partial

import numpy as np
import onnx
import pytest
import tflite_writer
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from onnx import helper
from onnx_models import Graph, assert_same, check, run_onnxruntime

NBITS = "com.microsoft.MatMulNBits"


def constant_bytes(ingot, model, **options):
    folder, _ = ingot.compile(model, **options)
    return (folder / "model.weights.bin").stat().st_size


def nbits(g, x, depth, columns, bits=4, block=32, zeros=False, bias=False, dtype=np.float32, **attributes):
    blocks = -(-depth // block)
    codes = g.integers(0, 256, columns, blocks, block * bits // 8, dtype=np.uint8)
    scales = (g.normal(columns, blocks) / 2**bits / depth**0.5).astype(dtype)
    offsets = g.integers(0, 256, columns, -(-blocks * bits // 8), dtype=np.uint8) if zeros else None
    rest = [offsets, None, g.normal(columns, dtype=dtype)] if bias else [offsets]
    return g.op(NBITS, x, codes, scales, *rest, K=depth, N=columns, bits=bits, block_size=block, **attributes)


def whole_steps(g, *shape):
    """Rounding to 8 bits does not change these, so every runtime multiplies the same numbers."""
    steps = g.integers(-127, 128, *shape)
    steps[..., ::16] = 127
    return g.input((steps / 64).astype(np.float32))


def many_forms(**attributes):
    g = Graph()
    for rows, depth, columns, form in [
        ((1,), 96, 40, {}),
        ((2, 5), 70, 19, {"block": 16, "zeros": True, "bias": True}),
        ((6,), 256, 33, {"block": 128, "bits": 8, "zeros": True}),
        ((1, 1), 64, 16, {"bits": 8}),
        ((3,), 128, 5, {"block": 64, "bits": 2}),
    ]:
        product = nbits(g, whole_steps(g, *rows, depth), depth, columns, **form, **attributes)
        g.case("Relu", g.op("Add", product, g.floats(*rows, columns)))
    return g


@pytest.mark.parametrize("level", [0, 4])
@pytest.mark.parametrize(
    "way", ["host", "x86-64", "raspberry-pi-4", "raspberry-pi-5", "cortex-m4", "--emit c", "--updatable"]
)
def test_every_form_of_blocks(ingot, way, level):
    g = many_forms(accuracy_level=level)
    options = {"flags": way.split()} if way.startswith("--") else {"target": way}
    exact = many_forms()
    wanted = run_onnxruntime(exact.model(), exact.feeds)
    for got, want in zip(ingot.run(g.model(), g.feeds, **options), wanted, strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("cpu", ["x86-64", "nehalem", "sandybridge"])
@pytest.mark.parametrize("bits", [4, 8])
def test_the_largest_products_do_not_saturate(ingot, cpu, bits):
    g = Graph()
    x = g.input(np.float32([[1] * 128, [-1] * 128, [0] * 128]))
    codes, scales = np.full((9, 1, 16 * bits), 255, np.uint8), np.ones(9, np.float32)
    g.case(NBITS, x, codes, scales, K=128, N=9, bits=bits, block_size=128, accuracy_level=4)
    (got,) = ingot.run(g.model(), g.feeds, flags=["--cpu", cpu])
    assert_same(got, np.float32([[1], [-1], [0]]).repeat(9, 1) * 128 * (2 ** (bits - 1) - 1))


def test_accuracy_level_4_rounds_each_block_of_the_input(ingot):
    g = Graph()
    x = g.normal(3, 64) * np.float32([1, 100]).repeat(32)
    x[2, 5] = np.nan
    name = g.input(x)
    g.output(nbits(g, name, 64, 24, accuracy_level=4))
    (got,) = ingot.run(g.model(), g.feeds)
    blocks = x.reshape(3, 2, 32)
    step = np.abs(blocks).max(-1, keepdims=True) / 127
    g.nodes[0].attribute.remove(next(a for a in g.nodes[0].attribute if a.name == "accuracy_level"))
    (want,) = run_onnxruntime(g.model(), {name: (np.round(blocks / step) * step).reshape(x.shape)})
    assert np.isnan(got[2]).all()
    assert_same(got[:2], want[:2])


def test_float16_blocks(ingot):
    g = Graph()
    check(ingot, g.output(nbits(g, g.floats(2, 64, dtype=np.float16), 64, 20, dtype=np.float16)))


def two_layers(rows, **attributes):
    g = Graph()
    x = g.input(g.normal(5, 512), "x", [rows, 512])
    return g.output(nbits(g, g.op("Relu", nbits(g, x, 512, 512, bias=True, **attributes)), 512, 512, **attributes))


@pytest.mark.parametrize("flags", [[], ["--threads", "3"], ["--optimize", "ram"], ["--dim", "rows=1..100"]], ids=str)
def test_blocks_stay_packed(ingot, flags):
    g = two_layers("rows" if "--dim" in flags else 5)
    assert_same(ingot.run(g.model(), g.feeds, flags=flags)[0], run_onnxruntime(g.model(), g.feeds)[0])
    assert constant_bytes(ingot, g.model(), flags=flags) < 2 * 512 * 512 * 0.65


@pytest.mark.parametrize("level", [0, 4])
def test_blocks_are_verified(ingot, level):
    ingot.call("verify", ingot.file(two_layers(5, accuracy_level=level).model()))


def test_verify_allows_for_a_rounding_that_tips(ingot):
    g = Graph()
    x = g.input(g.normal(256, 128), "x")
    for _ in range(12):
        x = g.op("Add", x, nbits(g, g.op("Tanh", x), 128, 128, accuracy_level=4))
    facts = ingot.facts("verify", ingot.file(g.output(x).model()))
    assert facts["outputs"][0]["error"] > 1e-4


def test_blocks_can_be_quantised_anew(ingot, tmp_path):
    g = two_layers(5)
    np.save(tmp_path / "samples.npy", g.feeds["x"][None])
    flags = ["--quantize", "int8", "--calibration", tmp_path / "samples.npy", "--float-inputs", "--float-outputs"]
    (got,) = ingot.run(g.model(), g.feeds, flags=flags)
    (want,) = run_onnxruntime(g.model(), g.feeds)
    assert np.abs(got - want).max() < 0.05 * np.abs(want).max()


@pytest.mark.parametrize("kind", ["INT4", "UINT4", "INT8", "UINT8"])
def test_blocked_dequantize_linear(ingot, kind):
    g = Graph()
    bits = int(kind[-1])
    integers = partial(narrow_integers, g, kind)
    x = g.floats(3, 250)
    down = g.op("DequantizeLinear", integers(250, 64), g.normal(8, 64) / 999, integers(8, 64), axis=0, block_size=32)
    across = g.op("DequantizeLinear", integers(64, 250), g.normal(64, 4) / 999, axis=1, block_size=64)
    g.case("MatMul", x, down)
    g.case("MatMul", g.floats(250), down)
    g.case("Gemm", x, across, g.normal(64), transB=1, alpha=0.5)
    check(ingot, g)
    assert constant_bytes(ingot, g.model()) < 2 * 256 * 64 * (bits / 8 + 0.2)


def blockwise_layer(block=32, scales=None):
    m = tflite_writer.Model()
    integers = m.random(tflite_writer.Format("int4"), (48, 128))
    factors = m.random(tflite_writer.Format("float16"), (48, 128 // block), 0.01, 0.1)
    weights = m.constant(integers, tflite_writer.Format("int4"))
    stored = m.constant(factors, tflite_writer.Format("float16"))
    m.stored.tensors[weights.index].quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales or stored.index, -1, block),
    )
    x, bias = m.input(tflite_writer.F32, (3, 128)), m.random(tflite_writer.F32, (48,))
    inputs = [x, weights, m.constant(bias, tflite_writer.F32)]
    m.case("FULLY_CONNECTED", inputs, shape=(3, 48), fusedActivationFunction=tflite_writer.RELU, tolerance=0.02)
    return m, np.maximum(m.steps[0][0] @ (integers * np.float32(factors).repeat(block, 1)).T + bias, 0)


def test_tflite_blockwise(ingot):
    m, exact = blockwise_layer()
    # LiteRT rounds the activations to 8 bits.
    ((got,),) = m.check(ingot, m.reference(OpResolverType.AUTO))
    assert_same(got, np.float32(exact))
    assert constant_bytes(ingot, bytes(m)) < 48 * 128 * 0.65


def test_tflite_blocks_too_short_to_pack(ingot):
    m, exact = blockwise_layer(block=8)
    assert_same(ingot.run(bytes(m), m.steps[0])[0], np.float32(exact))


def test_tflite_blocks_without_scales(ingot):
    assert "do not exist" in ingot.refusal(bytes(blockwise_layer(scales=99)[0]))


def test_float16_weights_stay_16_bits(ingot):
    g = Graph()
    g.case("MatMul", g.floats(20, 128, dtype=np.float16), g.normal(128, 192, dtype=np.float16))
    check(ingot, g)
    assert constant_bytes(ingot, g.model(), target="raspberry-pi-5") < 128 * 192 * 2.1


def test_float16_weights_behind_a_cast_stay_16_bits(ingot):
    g = Graph()
    g.case("Gemm", g.floats(1, 128), g.op("Cast", g.normal(192, 128, dtype=np.float16), to=1), transB=1)
    g.case("Gather", g.op("Cast", g.normal(192, 128, dtype=np.float16), to=1), g.input(np.int64([5, 191])))
    check(ingot, g)
    assert constant_bytes(ingot, g.model(), target="raspberry-pi-5") < 2 * 128 * 192 * 2.1


def test_float16_convolutions_take_winograds_method_unless_size_counts(ingot):
    g = Graph()
    image, weights = g.floats(1, 32, 24, 24, dtype=np.float16), g.normal(32, 32, 3, 3, dtype=np.float16) / 16
    g.case("Conv", image, weights, pads=[1] * 4)
    check(ingot, g)
    assert "winograd" in ingot.call("profile", ingot.file(g.model())).stdout
    flags = ["--optimize", "size"]
    assert constant_bytes(ingot, g.model(), target="raspberry-pi-5", flags=flags) < weights.nbytes * 1.1


def tied(tokens, shape=None, dtype=np.float32):
    g = Graph()
    table = g.normal(1000, 48, dtype=dtype)
    embedded = g.case("Gather", table, g.input(np.int64(tokens), "tokens", shape))
    g.case("Add", g.op("MatMul", g.op("Relu", embedded), table.T.copy()), g.normal(1000, dtype=dtype))
    return g


@pytest.mark.parametrize(
    ("g", "flags"),
    [
        (tied([999]), []),
        (tied([[0, 63, 64], [-1, 500, 960]]), []),
        (tied([[7, 70]], dtype=np.float16), []),
        (tied([[1, 900, 77]], [1, "n"]), ["--dim", "n=1..20"]),
    ],
)
def test_a_tied_embedding_is_stored_once(ingot, g, flags):
    for got, want in zip(ingot.run(g.model(), g.feeds, flags=flags), run_onnxruntime(g.model(), g.feeds), strict=False):
        assert_same(got, want)
    assert constant_bytes(ingot, g.model(), flags=flags) < 1.1 * len(g.initializers[0].raw_data)


def test_a_token_beyond_a_tied_table_fails(ingot):
    g = tied([1000])
    with pytest.raises(AssertionError, match="out of range"):
        ingot.run(g.model(), g.feeds)


def narrow_integers(g, kind, *shape):
    bits = int(kind[-1])
    low = 0 if kind.startswith("U") else -(2 ** (bits - 1))
    values = g.integers(low, low + 2**bits, *shape).ravel().tolist()
    name = f"integers{len(g.initializers)}"
    g.initializers.append(helper.make_tensor(name, getattr(onnx.TensorProto, kind), shape, values))
    return name


@pytest.mark.parametrize("kind", ["INT4", "UINT4"])
def test_lookups_in_blocks(ingot, kind):
    g = Graph()
    tokens = g.input(np.int64([[0, 299, -2], [17, 40, 41]]))
    gather = "com.microsoft.GatherBlockQuantized"
    table, scales, zeros = narrow_integers(g, kind, 300, 71), g.normal(300, 3), narrow_integers(g, kind, 300, 3)
    g.case(gather, table, tokens, scales, zeros, block_size=32)
    g.case(gather, table, tokens, g.normal(19, 71), block_size=16, quantize_axis=0)
    g.case("Gather", g.op("DequantizeLinear", table, scales, zeros, axis=1, block_size=32), tokens)
    check(ingot, g)
    assert constant_bytes(ingot, g.model()) < 300 * 71 * 1.05
    g.case(gather, table, g.input(np.int32([70, 3])), scales, block_size=32, gather_axis=1)
    check(ingot, g)


@pytest.mark.parametrize("bits", [4, 8])
def test_lookups_in_bytes_of_blocks(ingot, bits):
    g = Graph()
    tokens = g.input(np.int64([[0, 99, 17]]), "tokens", [1, "n"])
    table, scales = g.integers(0, 256, 100, 96 * bits // 8, dtype=np.uint8), g.normal(100, 3)
    zeros = g.integers(0, 256, 100, -(-3 * bits // 8), dtype=np.uint8)
    for rest in [], [zeros]:
        g.case("com.microsoft.GatherBlockQuantized", table, tokens, scales, *rest, block_size=32, bits=bits)
    results = ingot.run(g.model(), g.feeds, flags=["--dim", "n=1..8"])
    for got, want in zip(results, run_onnxruntime(g.model(), g.feeds), strict=False):
        assert_same(got, want)


def test_scales_that_fit_float16_take_16_bits(ingot):
    g = Graph()
    codes, scales = g.integers(0, 256, 256, 8, 16, dtype=np.uint8), np.float32(g.normal(256, 8, dtype=np.float16))
    g.case(NBITS, g.floats(1, 256), codes, scales, K=256, N=256, bits=4, block_size=32)
    check(ingot, g)
    assert constant_bytes(ingot, g.model(), target="raspberry-pi-5") < codes.nbytes + scales.nbytes * 0.6
