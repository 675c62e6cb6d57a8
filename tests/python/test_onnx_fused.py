"""The operators that ONNX Runtime's optimisers and quantisers write."""

import numpy as np
import pytest
from onnx_models import Graph, assert_same, check, run_onnxruntime

MS = "com.microsoft."


def test_fused_layers(ingot):
    g = Graph()
    image, kernel = g.floats(1, 2, 4, 4), g.normal(3, 2, 3, 3)
    g.case(MS + "FusedConv", image, kernel, activation="Clip", activation_params=[-1.0, 2.0], pads=[1, 1, 1, 1])
    g.case(MS + "FusedConv", image, kernel, g.normal(3), g.floats(1, 3, 2, 2), activation="Relu")
    g.case(MS + "FusedConv", image, kernel, activation="HardSigmoid", activation_params=[0.1, 0.4])
    g.case(MS + "FusedGemm", g.floats(2, 3), g.normal(4, 3), transB=1, activation="LeakyRelu", activation_alpha=0.3)
    g.case(MS + "FusedMatMul", g.floats(2, 3, 4), g.floats(2, 5, 3), transA=1, transB=1, alpha=0.5)
    g.case(MS + "FusedMatMul", g.floats(3, 2, 4), g.floats(5, 2, 4), transBatchA=1, transBatchB=1, transB=1)

    x, skip, scale, shift = g.floats(2, 3, 8), g.floats(2, 3, 8), g.normal(8), g.normal(8)
    g.case("SimplifiedLayerNormalization", x, scale, epsilon=0.1)
    g.op(MS + "SkipLayerNormalization", x, skip, scale, shift, g.normal(8), results=["a", "", "", "b"], epsilon=0.1)
    g.op(MS + "SkipSimplifiedLayerNormalization", x, g.floats(3, 8), scale, shift, results=["c", "", "", "d"])
    g.output(*"abcd")
    words, segments = (g.input(g.integers(0, high, 2, 3, dtype=np.int32)) for high in (9, 2))
    tables = [g.normal(rows, 8) for rows in (9, 5, 2)]
    mask = g.input(np.int32([[1, 1, 0], [1, 0, 0]]))
    g.case(MS + "EmbedLayerNormalization", words, segments, *tables, scale, shift, mask, results=3)
    stored = [g.integers(0, 256, *np.shape(part), dtype=np.uint8) for part in (*tables, scale, shift)]
    parameters = [*np.float32([0.01, 0.02, 0.03, 0.04, 0.05]), *np.uint8([100, 110, 120, 130, 140])]
    g.case(MS + "QEmbedLayerNormalization", words, segments, *stored, mask, *parameters, results=2)
    check(ingot, g)


def test_fused_attention(ingot):
    g = Graph()
    x, weights, bias = g.floats(2, 3, 8), g.normal(8, 24) / 3, g.normal(24)
    flags = np.int32([[1, 1, 0], [0, 1, 1]])
    for mask in (flags, np.int32([3, 1]), np.int32([3, 2, 1, 0]), np.int32([np.tri(3), np.eye(3)])):
        g.case(MS + "Attention", x, weights, bias, g.input(mask), num_heads=2)
    g.case(MS + "Attention", x, weights, bias, None, g.floats(2, 2, 2, 5, 4), num_heads=2, unidirectional=1, results=2)
    sizes = {"num_heads": 2, "qkv_hidden_sizes": [6, 6, 12], "scale": 0.3}
    g.case(MS + "Attention", x, weights, bias, None, None, g.floats(1, 2, 3, 3), **sizes)
    stored, narrow = g.input(g.integers(0, 256, 2, 3, 8, dtype=np.uint8)), g.integers(-60, 60, 8, 24, dtype=np.int8)
    g.case(MS + "QAttention", stored, narrow, bias, 0.01, 0.01, g.input(flags), np.uint8(120), num_heads=2)

    key, value, past = g.floats(2, 3, 8), g.floats(2, 3, 8), [g.floats(2, 2, 5, 4) for _ in range(2)]
    g.case(MS + "MultiHeadAttention", x, key, value, bias, g.input(flags), g.floats(2, 1, 3, 3), num_heads=2)
    g.case(MS + "MultiHeadAttention", x, key, value, None, None, None, *past, num_heads=2, unidirectional=1, results=3)
    g.case(MS + "MultiHeadAttention", x, *past, num_heads=2)
    g.case(MS + "RotaryEmbedding", x, g.input(np.int64([2])), g.normal(9, 2), g.normal(9, 2))
    partly = {"interleaved": 1, "num_heads": 2, "rotary_embedding_dim": 2}
    g.case(MS + "RotaryEmbedding", past[0], g.input(g.integers(0, 9, 2, 5)), g.normal(9, 1), g.normal(9, 1), **partly)
    check(ingot, g)


@pytest.mark.parametrize(("first", "second"), [((3,), ()), ((1, 3), (3, 1))])
def test_the_scales_of_an_integer_product_come_in_either_order(ingot, first, second):
    g = Graph()
    x, weights = (g.integers(0, 256, 3, 3, dtype=np.uint8) for _ in range(2))
    g.case(MS + "MatMulIntegerToFloat", g.input(x), weights, g.normal(*first), g.normal(*second))
    check(ingot, g)


def test_group_query_attention(ingot):
    g = Graph()
    tables = [g.normal(9, 8), g.normal(9, 8)]

    def case(steps, past, lengths, packed=False, **options):
        batch = len(lengths)
        x = [g.floats(batch, steps, 128), None, None] if packed else [g.floats(batch, steps, n) for n in (64, 32, 32)]
        cache = [g.floats(batch, 2, past, 16) if past else None for _ in range(2)]
        sizes = [g.input(np.int32(lengths) - 1), np.int32(max(lengths))]
        g.case(
            MS + "GroupQueryAttention", *x, *cache, *sizes, *tables, num_heads=4, kv_num_heads=2, results=3, **options
        )

    case(3, 0, [3, 3], do_rotary=1)
    case(1, 5, [6, 3], do_rotary=1, rotary_interleaved=1)
    case(2, 4, [6], packed=True, local_window_size=3, softcap=2.0, scale=0.2)
    case(1, 9, [4], do_rotary=1)
    case(3, 9, [3])
    check(ingot, g)


@pytest.mark.parametrize(("steps", "past"), [(3, 0), (1, 0), (1, 2)])
def test_a_first_prompt_counts_up_from_its_first_position(ingot, steps, past):
    g = Graph()
    x = [g.floats(2, steps, 16) for _ in range(3)]
    cache = [g.floats(2, 1, past, 16) if past else None for _ in range(2)]
    sizes = [g.input(np.int32([past + steps - 1] * 2)), np.int32(past + steps)]
    angles = [g.normal(9, 8), g.normal(9, 8), g.input(np.int64([[2, 2, 0], [5, 1, 3]])[:, :steps])]
    g.case(MS + "GroupQueryAttention", *x, *cache, *sizes, *angles, num_heads=1, kv_num_heads=1, do_rotary=1, results=3)
    check(ingot, g)


def cached_attention(batch, steps, slots=40):
    g = Graph()
    x = [g.input(g.normal(batch, steps, n), name) for name, n in zip("qkv", (64, 32, 32), strict=True)]
    cache = [g.input(g.normal(batch, 2, slots, 16), name) for name in ("keys", "values")]
    sizes = [g.input(np.zeros(batch, np.int32), "last"), g.input(np.int32(1), "total")]
    g.case(MS + "GroupQueryAttention", *x, *cache, *sizes, num_heads=4, kv_num_heads=2, results=3)
    return g


@pytest.mark.parametrize(("steps", "lengths"), [(1, [1]), (1, [17]), (1, [40]), (1, [33, 5]), (3, [3, 3]), (3, [21])])
def test_attention_with_a_total_at_run_time_ignores_the_unfilled_cache(ingot, steps, lengths):
    g = cached_attention(len(lengths), steps)
    g.feeds |= {"last": np.int32(lengths) - 1, "total": np.array(max(lengths), np.int32)}
    for sequence, length in enumerate(lengths):
        g.feeds["keys"][sequence, :, length - steps :] = g.feeds["values"][sequence, :, length - steps :] = np.nan
    check(ingot, g)


def test_attention_beyond_its_cache_fails(ingot):
    g = cached_attention(1, 1)
    with pytest.raises(AssertionError, match="out of range"):
        ingot.run(g.model(), g.feeds | {"last": np.int32([40]), "total": np.array(41, np.int32)})


@pytest.mark.parametrize(("batch", "mode"), [(1, "speed"), (2, "speed"), (1, "ram")])
def test_a_cache_that_is_a_state_is_written_in_place(ingot, batch, mode):
    g = cached_attention(batch, 1, slots=512)
    model, feeds = g.model(), g.feeds
    flags = [f"--state={name}={x.name}" for name, x in zip(("keys", "values"), model.graph.output[1:], strict=True)]
    flags += ["--optimize", mode]
    steps, wanted = [], []
    for position in range(20):
        step = {name: g.normal(*feeds[name].shape) for name in "qkv"}
        step |= {"last": np.full(batch, position, np.int32), "total": np.array(position + 1, np.int32)}
        want, feeds["keys"], feeds["values"] = run_onnxruntime(model, feeds | step)
        steps.append(list(step.values()))
        wanted.append(want)
    for (got,), want in zip(ingot.run_steps(model, steps, flags=flags), wanted, strict=True):
        assert_same(got, want)
    _, manifest = ingot.compile(model, flags=flags)
    assert batch > 1 or manifest["memory"]["activations"] + manifest["memory"]["mutable"] < 2.5 * feeds["keys"].nbytes


def test_products_of_quantized_weights(ingot):
    g = Graph()

    def data(*shape):
        return g.integers(0, 256, *shape, dtype=np.uint8)

    def scales(*shape):
        return (np.abs(g.normal(*shape)) + 1) / 300

    x, zero = g.floats(2, 3, 40), g.input(np.uint8(9))
    g.case(MS + "DynamicQuantizeMatMul", x, data(40, 5), scales(5), data(5), g.normal(5))
    g.case(MS + "MatMulIntegerToFloat", g.input(data(3, 40)), data(40, 5), g.input(scales(1)), scales(5), zero)
    sizes = {"K": 40, "N": 5, "block_size": 16}
    g.case(MS + "MatMulNBits", x, data(5, 3, 8), scales(5, 3), **sizes)
    g.case(MS + "MatMulNBits", x, data(5, 3, 8), scales(5, 3), data(5, 2), None, g.normal(5), **sizes)
    g.case(MS + "MatMulNBits", x, data(5, 3, 16), scales(5, 3), data(5, 3), bits=8, **sizes)
    for shape in ((2,), (2, 16)):
        parameters = [scales(*shape), np.full(shape, 128, np.uint8), scales(*shape), np.full(shape, 120, np.uint8)]
        layer = [g.floats(3, 2, 5), data(2, 5, 16), data(2, 4, 16), g.normal(2, 32), None, None, None, None]
        g.case(MS + "DynamicQuantizeLSTM", *layer, *parameters, hidden_size=4, direction="bidirectional", results=3)
    check(ingot, g)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"do_rotary": 1}, "'do_rotary' is not supported"), ({"qkv_hidden_sizes": [8, 8, 9]}, "does not hold queries")],
)
def test_refused_attention(ingot, options, cause):
    g = Graph()
    g.case(MS + "Attention", g.floats(1, 3, 8), g.normal(8, 24), num_heads=2, **options)
    assert cause in ingot.refusal(g.model())
