"""Lengths that are known only at run time: every operator's results at every length, against ONNX Runtime."""

import numpy as np
import pytest
from varying_models import assert_agrees, model_of

import ingot as api

N = {"n": (1, 19)}
FROM_5 = {"n": (5, 21)}
TWO = {"b": (1, 3), "n": (1, 6)}
ROWS, SIGNAL, IMAGE = "float[2, n, 6] x", "float[1, 3, n] x", "float[1, 2, b, n] x"
LENGTH = "s = Shape(x) n = Gather(s, #1) ns = Unsqueeze(n, #[0])"

# The inputs, the ranges, the nodes, and perhaps the outputs and the opset.
GIVEN = {
    "attention": (
        "float[b, n, 16] x",
        {"b": (1, 2), "n": (1, 21)},
        f"""{LENGTH} bs = Slice(s, #[0], #[1]) heads = Concat<axis=0>(bs, ns, #[2, -1])
        a = MatMul(x, $[16, 16]) c = Reshape(a, heads) q = Transpose<perm=[0, 2, 1, 3]>(c)
        k = Transpose<perm=[0, 2, 3, 1]>(c)
        square = Concat<axis=0>(ns, ns) low = ConstantOfShape<value=float[1] {{-1e9}}>(square) causal = Trilu(low, #1)
        t = MatMul(q, k) u = Add(t, causal) p = Softmax(u) v = MatMul(p, q) w = Transpose<perm=[0, 2, 1, 3]>(v)
        z = Reshape(w, s) y = LayerNormalization(z, $[16])""",
        "y, p",
    ),
    "positions and padding mask": (
        "int64[b, n] x, int64[b, n] seen",
        TWO,
        f"""{LENGTH} at = Range(#0, n, #1) places = Gather($[6, 4], at) words = Gather($[4, 4], x)
        e = Add(words, places)
        f = Cast<to=1>(seen) g = Unsqueeze(f, #[1]) bs = Slice(s, #[0], #[1]) wide = Concat<axis=0>(bs, ns, #[-1])
        open = Equal(wide, #[-1]) shape = Where(open, #[1], wide) h = Expand(g, shape) y = MatMul(h, e)""",
    ),
    "two lengths that differ": (
        "float[b, 9] x, float[n, 9] z",
        {"b": (1, 6), "n": (1, 18)},
        "y = Gemm<transB=1>(x, z) p = LogSoftmax<axis=0>(y) v = MatMul(p, z)",
        "y, v",
    ),
    "reductions": (
        ROWS,
        N,
        """y = ReduceMean(x, #[1]) a = ReduceMax<keepdims=0>(x, #[0, 1]) b = ReduceLogSumExp(x, #[1, 2])
        c = ReduceProd(x, #[1])
        d = ReduceL2(x, #[2]) e = ArgMin<axis=1>(x) r = Round(x) f = ArgMax<axis=1, select_last_index=1>(r)
        g = CumSum<reverse=1, exclusive=1>(x, #1) h = CumSum(x, #1) i = Hardmax<axis=1>(x) j = Softmax<axis=1>(x)""",
        "y, a, b, c, d, e, f, g, h, i, j",
    ),
    "reductions of nothing": (
        "float[n, 3] x",
        {"n": (0, 4)},
        "y = ReduceSum(x, #[0]) z = Relu(x) a = Size(x)",
        "y, z, a",
    ),
    "the best few": (
        ROWS,
        FROM_5,
        f"{LENGTH} y, i = TopK<axis=1>(x, #[3]) k = Min(ns, #[9]) z, j = TopK<axis=1, largest=0>(x, k)",
        "y, i, z, j",
    ),
    "normalisations": (
        "float[2, 4, n] x",
        FROM_5,
        """y = InstanceNormalization(x, $[4], $[4]) z = GroupNormalization<num_groups=2>(x, $[4], $[4])
        a = BatchNormalization(x, $[4], $[4], $[4], #[1.0, 2.0, 3.0, 4.0]) b = LpNormalization(x)
        c = GlobalAveragePool(x)""",
        "y, z, a, b, c",
        21,
    ),
    "convolutions": (
        SIGNAL,
        {"n": (7, 90)},
        """a = Conv<pads=[2, 1], strides=[2]>(x, $[8, 3, 5], $[8]) b = Conv<pads=[4, 0], dilations=[2]>(a, $[8, 8, 3])
        c = Add(a, b) d = Conv<group=8, pads=[1, 1]>(c, $[8, 1, 3]) y = Conv(d, $[2, 8, 2])""",
    ),
    "padding that moves": (
        SIGNAL,
        FROM_5,
        """y = Conv<auto_pad="SAME_UPPER", strides=[2]>(x, $[2, 3, 3])
        z = Conv<auto_pad="SAME_LOWER", strides=[3]>(x, $[2, 3, 4])
        a = MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1, pads=[1, 1]>(x)
        b = AveragePool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)
        c = AveragePool<kernel_shape=[4], strides=[2], auto_pad="SAME_UPPER">(x)
        d = AveragePool<kernel_shape=[3], pads=[1, 1]>(x)
        e = AveragePool<kernel_shape=[3], pads=[1, 2], count_include_pad=1>(x)""",
        "y, z, a, b, c, d, e",
    ),
    "transposed convolutions": (
        SIGNAL,
        {"n": (2, 12)},
        """y = ConvTranspose<strides=[2], pads=[1, 1]>(x, $[3, 2, 4])
        z = ConvTranspose<strides=[3], output_padding=[1]>(x, $[3, 2, 2])
        a = ConvTranspose<pads=[0, 2]>(x, $[3, 2, 3])""",
        "y, z, a",
    ),
    "an image": (
        IMAGE,
        {"b": (2, 5), "n": (2, 9)},
        """a = Conv<pads=[1, 1, 1, 1]>(x, $[4, 2, 3, 3]) p = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(a)
        y = Resize<mode="linear">(p, , #[1.0, 1.0, 2.0, 2.0]) z = DepthToSpace<blocksize=2>(a) f = Flatten<axis=2>(a)
        r = Resize<coordinate_transformation_mode="asymmetric", nearest_mode="floor">(x, , #[1.0, 1.0, 1.0, 3.0])""",
        "y, z, f, r",
    ),
    "a batch": (
        "float[b, 2, 5, 5] x",
        {"b": (1, 5)},
        """a = Conv<pads=[1, 1, 1, 1]>(x, $[4, 2, 3, 3]) r = Resize<mode="linear">(a, , #[1.0, 1.0, 2.0, 2.0])
        f = Flatten(r) y = Gemm(f, $[400, 3], $[3])""",
    ),
    "slices": (
        ROWS,
        FROM_5,
        f"""{LENGTH} y = Slice(x, #[1], #[-1], #[1]) a = Slice(x, #[-2], #[99], #[1])
        b = Slice(x, #[-1], #[-99], #[1], #[-2])
        c = Slice(x, #[0], #[7], #[1]) half = Div(ns, #[2]) d = Slice(x, half, ns, #[1], #[3])
        e = Slice($[30, 2], #[0], ns)
        f = Gather<axis=1>(x, #[-1, 0, 4]) rest = Sub(ns, half) sizes = Concat<axis=0>(half, rest)
        g, h = Split<axis=1>(x, sizes)""",
        "y, a, b, c, d, e, f, g, h",
    ),
    "joins and pads": (
        ROWS,
        FROM_5,
        f"""{LENGTH} y = Concat<axis=1>($[2, 1, 6], x, $[2, 2, 6], x) a = Pad(x, #[0, 1, 0, 0, 2, 1], #0.5)
        b = Pad<mode="reflect">(x, #[0, 2, 1, 0, 3, 0]) c = Pad<mode="edge">(x, #[0, 0, 0, 0, 2, 0])
        d = Pad(x, #[0, -1, 0, 0, -2, 0])
        minus = Neg(ns) more = Mod(minus, #[4]) pads = Concat<axis=0>(#[0, 0, 0, 0], more, #[0]) p = Pad(x, pads)
        e = Reshape(p, #[2, -1, 4, 6]) f = Tile(x, #[2, 2, 1])""",
        "y, a, b, c, d, e, f",
    ),
    "reshapes": (
        "float[b, 4, n] x",
        {"b": (1, 4), "n": (1, 4)},
        """s = Shape(x) y = Reshape(x, #[-1]) z = Reshape(y, s) turned = Gather(s, #[2, 0, 1]) a = Reshape(x, turned)
        c = Reshape(x, #[0, 2, -1]) d = Einsum<equation="bcn,bdn->bcd">(x, x)
        e = Einsum<equation="bcn,ecm->bnem">(x, x)""",
        "y, z, a, c, d, e",
    ),
    "indices": (
        "float[n, 5] x, int64[n, 5] i",
        FROM_5,
        """back = Sub(i, #2) y = GatherElements(x, back) z = ScatterElements<axis=1, reduction="add">(x, i, x)
        pairs = Slice(back, #[0], #[2], #[1]) a = GatherND(x, pairs) one = Slice(back, #[0], #[1], #[1])
        c = ScatterND<reduction="add">(x, one, x) d = OneHot(i, #4, #[0.0, 1.0]) e = EyeLike(x)""",
        "y, z, a, c, d, e",
    ),
    "recurrent layers": (
        "float[n, b, 3] x",
        TWO,
        """y, h, c = LSTM<hidden_size=4, direction="bidirectional">(x, $[2, 16, 3], $[2, 16, 4])
        z, g = GRU<hidden_size=2, direction="reverse">(x, $[1, 6, 3], $[1, 6, 2])""",
        "y, h, c, z, g",
    ),
    "scan and loop": (
        "float[n, 3] x",
        {"n": (1, 7)},
        """last, y = Scan<num_scan_inputs=1, scan_input_directions=[1], body=g (float[3] sum, float[3] row)
        => (next, seen)
          { next = Add(sum, row) seen = Tanh(next) }>($[3], x)
        s = Shape(x) n = Gather(s, #0)
        z, rows = Loop<body=h (int64 i, bool go, float[n, 3] all) => (bool on, float[n, 3] less, float[3] row)
          { on = Identity(go) row = Gather(all, i) less = Sub(all, row) }>(n, , x)""",
        "last, y, z, rows",
    ),
    "a spectrogram": (
        "float[1, n, 1] x",
        {"n": (16, 50)},
        "y = STFT(x, #5, $[16]) p = ReduceSumSquare<keepdims=0>(y, #[3]) z = MatMul(p, $[9, 4])",
        "y, z",
    ),
    "quantised": (
        SIGNAL,
        N,
        """w = Constant<value=int8[2, 3, 3] {1, -2, 3, 4, 5, -6, 7, 8, 9, -9, 8, 7, 6, 5, -4, 3, 2, 1}>()
        q, scale, zero = DynamicQuantizeLinear(x) t = Transpose<perm=[0, 2, 1]>(q) y = MatMulInteger(q, t, zero, zero)
        middle = Constant<value=uint8 {120}>() u = QuantizeLinear(x, #0.0078125, middle) v = Cast<to=2>(w)
        z = ConvInteger<pads=[1, 1], strides=[2]>(u, v, middle) a = MatMulInteger(t, u, zero, middle)""",
        "y, z, a",
    ),
    "float16": ("float16[n, 8] x", N, "t = Transpose(x) s = MatMul(x, t) p = Softmax(s) y = MatMul(p, x)"),
    "the attention operator": (
        "float[1, 4, b, 8] q, float[1, 2, b, 8] k, float[1, 2, n, 8] past",
        TWO,
        "y, keys, values = Attention<is_causal=1>(q, k, k, , past, past)",
        "y, keys, values",
        23,
    ),
}

BOXES = "boxes = Mul(x, #3.0)"
FOUND = {
    "non-zero": (
        "float[3, n] x",
        {"n": (1, 9)},
        "over = Greater(x, #0.3) y = NonZero(over) t = Transpose(y) z = GatherND(x, t)",
        "y, z",
    ),
    "compress": (
        "float[4, 6] x, bool[5] keep",
        {},
        "y = Compress<axis=1>(x, keep) z = Compress(x, keep) w = Exp(y) a = ReduceSum(w, #[1])",
        "y, z, a",
    ),
    "unique": (
        "int64[n] x",
        {"n": (1, 12)},
        "y, a, b, c = Unique(x) z, d, e, f = Unique<sorted=0>(x)",
        "y, a, b, c, z, d, e, f",
    ),
    "unique rows": ("bool[2, 9] x", {}, "f = Cast<to=1>(x) y, a, b, c = Unique<axis=1>(f)", "y, a, b, c"),
    "suppression": (
        "float[2, n, 4] x, float[2, 3, n] scores",
        {"n": (1, 24)},
        f"""{BOXES} y = NonMaxSuppression(boxes, scores, #[5], #[0.2], #[0.1]) sizes = Abs(x)
        z = NonMaxSuppression<center_point_box=1>(sizes, scores, #[99], #[0.1])""",
        "y, z",
    ),
    "a detector's end": (
        "float[30, 4] x, float[30] scores, int64[1] most",
        {},
        """good = Greater(scores, #0.5) at = NonZero(good) list = Squeeze(at, #[0]) some = Gather(x, list)
        best = Gather(scores, list)
        boxes = Unsqueeze(some, #[0]) all = Unsqueeze(best, #[0, 1]) kept = NonMaxSuppression(boxes, all, most, #[0.3])
        column = Slice(kept, #[2], #[3], #[1]) flat = Reshape(column, #[-1]) y = Gather(some, flat)
        z = Slice(y, #[0], #[1])""",
        "y, z",
    ),
    "a loop that stops": (
        "float[3] x",
        {},
        """yes = Constant<value=bool {1}>() z, y = Loop<body=g (int64 i, bool go, float[3] v)
        => (bool on, float[3] next, float[3] row)
          { next = Mul(v, #1.5) row = Abs(next) top = ReduceMax<keepdims=0>(row) on = Less(top, #3.0) }>(#12, yes, x)
        a = ReduceMean(y, #[0])""",
        "z, y, a",
    ),
    "a slice up to a count": ("float[5, 4] x, int64[2] end", {}, "z = Slice(x, #[0, 1], end) y = Softmax<axis=0>(z)"),
    "branches of two lengths": (
        "float[n] x",
        {"n": (1, 9)},
        """sum = ReduceSum<keepdims=0>(x) high = Greater(sum, #0.0)
        z = If<then_branch=g () => (float[] a) { over = Greater(x, #0.0) a = Compress(x, over) },
               else_branch=h () => (float[] b) { b = Concat<axis=0>(x, #[7.0]) }>(high) y = Softmax(z)""",
    ),
}


@pytest.mark.parametrize("name", [*GIVEN, *FOUND])
def test_every_length_agrees(name):
    inputs, dims, *rest = (GIVEN | FOUND)[name]
    assert_agrees(model_of(inputs, *rest), dims)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("attention", {"target": "cortex-m4"}),
        ("quantised", {"target": "cortex-m55"}),
        ("convolutions", {"target": "cortex-m4", "optimize": "ram"}),
        ("suppression", {"target": "cortex-m0plus", "optimize": "size"}),
    ],
)
def test_other_targets_and_goals_agree(name, options):
    inputs, dims, *rest = (GIVEN | FOUND)[name]
    settings = [
        {symbol: least + (most - least) * third // 3 for symbol, (least, most) in dims.items()} for third in (0, 1, 3)
    ]
    assert_agrees(model_of(inputs, *rest), dims, settings, **options)


@pytest.mark.parametrize("factors", ["uint8[2, n] x, uint8[b, 3] w", "uint8[n, 2, 4] x, uint8[b, 4, 3] w"])
def test_an_integer_product_joins_two_lengths(factors):
    model = model_of(f"{factors}, uint8 u, uint8 v", "y = MatMulInteger(x, w, u, v)")
    assert_agrees(model, TWO, [{"b": length, "n": length} for length in (1, 2, 3)])


def test_the_first_form_of_upsample_takes_a_length():
    model = model_of("float[1, 1, 2, n] x", "y = Upsample<height_scale=2.0, width_scale=3.0>(x)", opset=6)
    x = np.arange(8, dtype=np.float32).reshape(1, 1, 2, 4)
    np.testing.assert_array_equal(api.load(model.SerializeToString(), dims=N)(x), x.repeat(2, 2).repeat(3, 3))


@pytest.mark.parametrize("scale", [0.5, -0.5])
def test_padding_that_moves_is_never_the_largest_of_quantised_values(scale):
    pool = 'y = MaxPool<auto_pad="SAME_UPPER", kernel_shape=[3], strides=[2]>(real)'
    model = model_of(
        "int8[1, 2, n] x", f"scale = Constant<value_float={scale}>() real = DequantizeLinear(x, scale) {pool}"
    )
    assert_agrees(model, N, [{"n": length} for length in (4, 5, 19)])


@pytest.mark.parametrize(("queries", "keys", "dims"), [("b", "n", TWO), (2, 3, {})])
def test_the_last_causal_query_sees_every_key(queries, keys, dims):
    nodes = "y = com.microsoft.MultiHeadAttention<num_heads=2, unidirectional=1>(q, k, k)"
    assert_agrees(model_of(f"float[1, {queries}, 4] q, float[1, {keys}, 4] k", nodes), dims)


@pytest.mark.parametrize(
    ("inputs", "nodes"),
    [
        ("float[2, b] x, float[n, 3] z", "y = Gemm(x, z)"),
        ("float[b, 2] x, float[n, 3] z", "y = Gemm(x, $[2, 3], z)"),
        ("float[n, 2, b] x, float[b, n, 3] z", 'y = Einsum<equation="aij,ajk->aik">(x, z)'),
        ("float[1, b, 4] x, float[1, n, 4] z", "y = com.microsoft.SkipLayerNormalization(x, z, $[4], $[4])"),
        ("float[n, 2] x, float[b, 2] z", "all = SequenceConstruct(x, x, z) y = ConcatFromSequence<axis=1>(all)"),
        ("float[n, 2, 4] x, float[b, 2, 4] z", "y = com.microsoft.MultiHeadAttention<num_heads=2>(x, z, z)"),
        ("float[b, 4, 3] x, int64[n, 2, 1] i", "y = GatherND<batch_dims=1>(x, i)"),
        ("int64[b, 1] i, float[n, 2] x", 'y = ScatterND<reduction="add">($[4, 2], i, x)'),
        ("int64[n, 2] i, float[b, 2] x", 'y = ScatterElements<reduction="add">($[4, 2], i, x)'),
        (
            "float[1, n, 4] x, int32[1, b] seen",
            "one = Constant<value=int32 {1}>() mask = Min(seen, one) "
            "y = com.microsoft.MultiHeadAttention<num_heads=2, mask_filter_value=-2.0>(x, x, x, , mask)",
        ),
        (
            "float[1, b, 4] x, float[1, 2, n, n] bias",
            "y = com.microsoft.MultiHeadAttention<num_heads=2>(x, x, x, , , bias)",
        ),
    ],
)
def test_lengths_with_different_bounds_meet(inputs, nodes):
    assert_agrees(model_of(inputs, nodes), TWO, [{"b": length, "n": length} for length in (1, 2, 3)])


@pytest.mark.parametrize("dims", [TWO, {"b": (1, 6), "n": (1, 3)}])
@pytest.mark.parametrize(
    ("inputs", "nodes"),
    [
        ("float[3, b, 2] x, float[1, n, 2] h", "y = RNN<hidden_size=2>(x, $[1, 2, 2], $[1, 2, 2], , , h)"),
        ("float[3, b, 2] x, int32[n] ends", "y = GRU<hidden_size=2>(x, $[1, 6, 2], $[1, 6, 2], , ends)"),
        (
            "float[3, b, 2] x, float[1, b, 2] h, float[1, n, 2] c",
            "y = LSTM<hidden_size=2>(x, $[1, 8, 2], $[1, 8, 2], , , h, c)",
        ),
        ("float[1, 2, b, 2] q, float[1, 2, 3, 2] k, float[n, 3] mask", "y = Attention(q, k, k, mask)"),
        ("float[1, 2, b, 2] q, float[n, n] mask", "y = Attention<is_causal=1>(q, q, q, mask)"),
        ("float[b, 2, 3, 2] q, float[n, 1, 3, 3] mask", "y = Attention(q, q, q, mask)"),
        ("float[b, 2, 3, 4] x, int64[n, 3] at", "y = RotaryEmbedding(x, $[4, 2], $[4, 2], at)"),
        ("float[1, 2, b, 4] x, int64[1, n] at", "y = com.microsoft.RotaryEmbedding(x, at, $[8, 2], $[8, 2])"),
        (
            "int32[1, b] x, int32[1, n] parts",
            "y, z = com.microsoft.EmbedLayerNormalization(x, parts, $[4, 4], $[8, 4], $[4, 4], $[4], $[4])",
        ),
    ],
)
def test_further_inputs_meet_lengths_with_other_bounds(inputs, nodes, dims):
    assert_agrees(model_of(inputs, nodes, opset=23), dims, [{"b": length, "n": length} for length in (1, 2, 3)])


def test_lengths_of_at_most_one_are_joined():
    assert_agrees(model_of("int64[b, n] x", "y = Unique(x)"), {"b": (0, 1), "n": (0, 1)})
    inputs = "float[1, 2, 3, 2] x, float[1, 2, n, 2] past, float[3, b] mask"
    model = model_of(inputs, "y, keys, values = Attention(x, x, x, mask, past, past)", "y, keys, values", 23)
    assert_agrees(model, {"b": (3, 4), "n": (0, 1)}, [{"b": 3, "n": 0}, {"b": 4, "n": 1}])


def test_the_rows_of_a_classical_pipeline_vary():
    nodes = """hot = ai.onnx.ml.OneHotEncoder<cats_int64s=[0, 1, 2]>(kind)
    all = ai.onnx.ml.FeatureVectorizer<inputdimensions=[2, 3]>(x, hot) scores = MatMul(all, $[5, 3])
    best = ArgMax<axis=1>(scores) found = ai.onnx.ml.ArrayFeatureExtractor(#[5, 6, 7], best)
    list = Reshape(found, #[-1]) y = ai.onnx.ml.LabelEncoder<keys_int64s=[5, 7], values_int64s=[1, 2]>(list)"""
    model = model_of("float[n, 2] x, int64[n] kind", nodes, "y, all")
    model.opset_import.add(domain="ai.onnx.ml", version=3)
    assert_agrees(model, N)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool", "LpPool"])
def test_rounding_up_makes_no_window_of_too_short_an_axis(pool):
    assert_agrees(model_of(SIGNAL, f"y = {pool}<kernel_shape=[4], strides=[2], ceil_mode=1>(x)"), N)


def test_a_range_of_floats_keeps_its_last_element():
    assert_agrees(model_of(ROWS, f"{LENGTH} end = Cast<to=1>(n) y = Range(#0.5, end, #0.7)"), N)


@pytest.mark.parametrize("shape", ["1, 4, b, n", "b, 4, n, 3", "1, 4, n, n"])
def test_groups_of_an_image_are_normalised(shape):
    model = model_of(f"float[{shape}] x", "y = GroupNormalization<num_groups=2>(x, $[4], $[4])", opset=21)
    assert_agrees(model, {symbol: (2, 4) for symbol in "bn" if symbol in shape})


def test_blocks_lie_along_a_length():
    model = model_of("uint8[2, n] x, float[2, b] scale", "y = DequantizeLinear<block_size=2>(x, scale)", opset=21)
    assert_agrees(model, {"b": (1, 4), "n": (1, 7)}, [{"b": (n + 1) // 2, "n": n} for n in range(1, 8)])


def test_the_first_form_of_prelu_takes_a_length():
    model = model_of("float[1, 2, n] x", "y = PRelu(x, #[2.0, 3.0])", opset=6)
    x = np.array([[[1, -1, -2], [-1, 4, -2]]], np.float32)
    np.testing.assert_array_equal(api.load(model.SerializeToString(), dims=N)(x), [[[1, -2, -4], [-3, 4, -6]]])


def test_rotations_from_a_start_may_end_with_their_tables():
    model = model_of(
        "float[1, n, 4] x, int64[1] start", "y = com.microsoft.RotaryEmbedding(x, start, $[5, 2], $[5, 2])"
    )
    assert_agrees(model, {"n": (1, 5)}, [{"n": 1}, {"n": 2}])
    feeds = {"x": np.ones((1, 2, 4), np.float32), "start": np.array([3])}
    assert api.verify(model.SerializeToString(), feeds, dims={"n": (1, 5)})


@pytest.mark.parametrize("node", ["GatherElements<axis=1>(x, i)", "ScatterElements<axis=1>(x, i, new)"])
@pytest.mark.parametrize("most", [3, 5])
def test_indices_with_more_rows_than_their_data_fail(node, most):
    model = model_of("float[b, 4] x, int64[n, 1] i", f"new = Cast<to=1>(i) y = {node}")
    dims = {"b": (1, 3), "n": (1, most)}
    assert_agrees(model, dims, [{"b": 3, "n": 3}, {"b": 2, "n": 1}])
    compiled = api.load(model.SerializeToString(), dims=dims)
    with pytest.raises(api.InvalidError, match="status 1"):
        compiled(np.ones((2, 4), np.float32), np.zeros((most, 1), np.int64))


@pytest.mark.parametrize("extent", ["n", 4])
def test_parts_that_do_not_add_up_fail(extent):
    nodes = "half = Shape(z) sizes = Concat<axis=0>(half, half) y, rest = Split(x, sizes)"
    model = model_of(f"float[{extent}] x, float[b] z", nodes)
    compiled = api.load(model.SerializeToString(), dims=TWO if extent == "n" else {"b": (1, 3)})
    x = np.arange(4, dtype=np.float32)
    np.testing.assert_array_equal(compiled(x, x[:2]), [0, 1])
    with pytest.raises(api.InvalidError, match="status 1"):
        compiled(x, x[:3])
