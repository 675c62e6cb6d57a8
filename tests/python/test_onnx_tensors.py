"""Operators without weights: elementwise, shapes, movement, indexing and reductions."""

import numpy as np
import pytest
from onnx import TensorProto, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx_models import Graph, check

LAST = np.iinfo(np.int64).max


def run_reference(model, feeds):
    return ReferenceEvaluator(model).run(None, feeds)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_float_functions(ingot, dtype):
    g = Graph()
    x = g.input(np.array([-20, -2.5, -0.5, -0.0, 0.3, 0.5, 1.5, 9], dtype))
    exact = ["Abs", "Ceil", "Floor", "IsInf", "IsNaN", "Neg", "Relu", "Round", "Sign"]
    functions = ["Cos", "Erf", "Exp", "Log", "Reciprocal", "Sigmoid", "Sin", "Sqrt", "Tanh"]
    formulas = ["Elu", "Gelu", "HardSigmoid", "HardSwish", "LeakyRelu", "Selu", "Softplus", "Softsign"]
    for kind in exact + functions + formulas:
        g.case(kind, x)
    g.case("Gelu", x, approximate="tanh")
    g.case("HardSigmoid", x, alpha=0.3, beta=0.1)
    g.case("ThresholdedRelu", x, alpha=0.4)
    g.case("Shrink", x, bias=0.25, lambd=0.4)
    g.case("PRelu", x, g.normal(8, dtype=dtype))
    g.case("Clip", x, None, dtype(1))
    g.case("Clip", x, g.input(dtype(2)), g.input(dtype(1)))
    for exponent in (2, 3, -1):
        g.case("Pow", x, dtype(exponent))
    check(ingot, g)


def test_arithmetic_broadcasts(ingot):
    g = Graph()
    a, b = g.floats(2, 1, 3), g.floats(4, 1)
    for kind in ["Add", "Sub", "Mul", "Div", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Equal"]:
        g.case(kind, a, b)
    for kind in ["Min", "Max", "Sum"]:
        g.case(kind, a, b, 0.25)
    g.case("Mean", a, a, g.floats(2, 1, 3))
    g.case("Mod", a, b, fmod=1)
    g.case("Where", g.op("Xor", g.op("Less", a, b), g.op("Not", g.op("Less", a, 0.0))), a, b)
    g.case("Add", g.floats(0, 3), a)
    for kind in ("Celu", "Mish", "com.microsoft.QuickGelu", "com.microsoft.Gelu"):
        g.case(kind, a)
    g.case("com.microsoft.BiasGelu", a, g.normal(3))
    g.case("com.microsoft.FastGelu", a, g.normal(3))
    check(ingot, g)


def test_integers(ingot):
    g = Graph()
    for dtype in (np.int32, np.int64):
        a, b = g.input(np.array([-7, -6, -1, 0, 1, 7], dtype)), g.input(np.array([[-3], [2]], dtype))
        for kind in ["Div", "Mod", "BitwiseAnd", "BitwiseOr", "BitwiseXor"]:
            g.case(kind, a, b)
        g.case("Mod", a, b, fmod=1)
        g.case("Sign", a)
        g.case("Pow", a, g.input(np.array([[0], [1], [5]], dtype)))
        g.case("Pow", g.input(np.array([-1, 1], dtype)), g.input(np.array([[-3], [100], [101]], dtype)))
    small = g.input(np.array([1, 77, 255], np.uint8))
    g.case("BitShift", small, np.uint8(3), direction="LEFT")
    g.case("BitShift", small, np.uint8(3), direction="RIGHT")
    for to in (TensorProto.BOOL, TensorProto.INT8, TensorProto.FLOAT16, TensorProto.DOUBLE):
        g.case("Cast", small, to=to)
    g.case("CastLike", g.input(np.float32([-1.7, 1.7])), np.int16(0))
    check(ingot, g)


def test_shapes_fold(ingot):
    g = Graph()
    x = g.floats(2, 3, 4)
    shape = g.op("Shape", g.op("Relu", x))
    rows = g.op("Unsqueeze", g.op("Mul", g.op("Gather", shape, 0), g.op("Gather", shape, -2)), [0])
    g.case("Reshape", x, g.op("Concat", rows, [-1], axis=0))
    g.case("Reshape", x, [0, -1, 2])
    g.case("Reshape", g.floats(0, 3), [3, 0], allowzero=1)
    g.case("Shape", x, start=-2, end=10)
    g.case("Range", g.op("Size", x), 3, -5)
    g.case("Range", 0.5, 2.0, 0.4)
    g.case("ConstantOfShape", shape, value=numpy_helper.from_array(np.int8([7])))
    g.case("Constant", value_floats=[1.5, 2.5])
    g.case("EyeLike", g.floats(3, 4), k=1)
    g.case("Flatten", x, axis=3)
    g.case("Flatten", x, axis=-2)
    g.case("Squeeze", g.case("Unsqueeze", x, [-1, 1]))
    g.case("Dropout", x, 0.5, results=2)
    check(ingot, g)


def test_movement(ingot):
    g = Graph()
    x = g.floats(2, 8, 4, 6)
    g.case("Transpose", x)
    g.case("Concat", x, g.floats(2, 8, 0, 6), g.floats(2, 8, 1, 6), axis=-2)
    g.case("Split", x, axis=1, num_outputs=3, results=3)
    g.case("Split", x, [5, 0, 1], axis=-1, results=3)
    g.case("Slice", x, [1, -3], [LAST, 100], [1, -1], [3, 1])
    g.case("Slice", x, [-1, 100], [-LAST, 1], [1, 3], [-3, -2])
    g.case("Slice", x, [3], [1], [2])
    g.case("Expand", g.floats(3, 1), [2, 1, 4])
    g.case("Tile", g.floats(2, 3), [2, 3])
    for mode in ("constant", "reflect", "edge", "wrap"):
        g.case("Pad", x, [1, 2, 3, 0], None, [2, -1], mode=mode)
    g.case("Pad", x, [0, -1, 1, 0, 0, 2, -2, 0], 1.5)
    g.case("Pad", x, [0, 0, 1, 0, 0, 0, 0, 2], g.floats())
    g.case("CenterCropPad", x, [3, 7], axes=[1, 2])
    g.case("DepthToSpace", x, blocksize=2, mode="CRD")
    g.case("DepthToSpace", x, blocksize=2)
    g.case("SpaceToDepth", x, blocksize=2)
    check(ingot, g)


def test_slices_that_move_at_run_time(ingot):
    g = Graph()
    x = g.floats(3, 10)
    for place in (0, 6, -5):
        start = g.input(place)
        starts = g.op("Concat", [1], g.op("Unsqueeze", start, [0]), axis=0)
        ends = g.op("Concat", [3], g.op("Unsqueeze", g.op("Add", 4, start), [0]), axis=0)
        g.case("Slice", x, starts, ends, [0, 1], [1, 3])
    check(ingot, g)


def test_a_slice_in_a_branch_moves_with_an_outer_start(ingot):
    g = Graph()
    x, start = g.floats(10), g.op("Add", g.input([3]), [1])
    branches = {}
    for name, step in (("then_branch", 1), ("else_branch", 2)):
        body = Graph()
        body.case("Slice", x, start, body.op("Add", start, [2 * step]), [0], [step])
        branches[name] = body.graph()
    for condition in (True, False):
        g.case("If", g.input(condition), **branches)
    check(ingot, g)


def test_indexing(ingot):
    g = Graph()
    x = g.floats(3, 4, 5)
    g.case("Gather", x, g.input(g.integers(-4, 4, 2, 3)), axis=1)
    g.case("Gather", x, g.input(np.int32(-1)), axis=-1)
    g.case("GatherElements", x, g.input(g.integers(-4, 4, 2, 6, 5)), axis=1)
    g.case("GatherND", x, g.input(g.integers(-3, 3, 4, 2)))
    g.case("GatherND", x, g.input(g.integers(-4, 4, 3, 2, 1)), batch_dims=1)
    for reduction in ("add", "mul", "min", "max"):
        g.case("ScatterND", x, g.input(g.integers(-3, 3, 6, 2)), g.floats(6, 5), reduction=reduction)
    g.case("ScatterND", x, [[2], [0]], g.floats(2, 4, 5))
    g.case("ScatterElements", x, g.input(g.integers(-5, 5, 2, 3, 4)), g.floats(2, 3, 4), axis=2, reduction="add")
    g.case("OneHot", g.input([[0, -1], [7, 2]]), 4, [0.5, 2.0], axis=1)
    g.case("Trilu", x, g.input(-1))
    g.case("Trilu", x, upper=0)
    g.case("NonZero", g.integers(0, 2, 2, 3, 4))
    g.case("Compress", x, [True, False, True], axis=1)
    g.case("Compress", x, [False, True, True])
    g.case("ReverseSequence", x, g.input([4, 1, 3]), batch_axis=0, time_axis=1)
    g.case("ReverseSequence", x, g.input([3, 1, 2, 3]))
    check(ingot, g)


def test_operators_of_the_newest_opsets(ingot):
    g = Graph(26)
    x = g.floats(2, 3, 5, 4)
    g.case("TensorScatter", x, g.floats(2, 3, 2, 4), g.input([3, 0]))
    g.case("TensorScatter", x, g.floats(2, 2, 5, 4), g.input([2, 1]), axis=1, mode="circular")
    g.case("CumProd", x, 2, exclusive=1, reverse=1)
    g.case("BitCast", x, to=TensorProto.INT32)
    g.case("Swish", x, alpha=0.7)
    check(ingot, g, oracle=run_reference)


def test_reductions(ingot):
    g = Graph()
    x = g.input(np.abs(g.normal(3, 4, 5)) + np.float32(0.1))
    for kind in ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]:
        g.case(f"Reduce{kind}", x, [-1, 0], keepdims=0)
    g.case("ReduceMean", x)
    g.case("ReduceSum", x, noop_with_empty_axes=1)
    g.case("ReduceSum", g.floats(2, 0), [1])
    g.case("ReduceLogSumExp", g.input(np.float32([[500, 501], [-500, -502]])), [1])
    g.case("ReduceMean", g.input(np.full(3000, 40, np.float16)))
    ties = g.input(g.integers(0, 3, 4, 6, dtype=np.int32))
    g.case("ReduceMean", ties, [1])
    for kind in ("ArgMax", "ArgMin"):
        g.case(kind, ties, axis=1, keepdims=0)
        g.case(kind, ties, select_last_index=1)
    g.case("TopK", ties, [3], results=2)
    g.case("TopK", x, [2], axis=0, largest=0, results=2)
    g.case("CumSum", x, 1)
    g.case("CumSum", x, -1, exclusive=1, reverse=1)
    check(ingot, g)


def test_older_forms_take_attributes(ingot):
    g = Graph(9)
    x = g.floats(2, 1, 4, 6)
    g.case("Clip", x, min=-0.5)
    g.case("Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0)
    g.case("Slice", x, starts=[1], ends=[-1], axes=[3])
    g.case("Split", x, split=[1, 3], axis=2, results=2)
    g.case("Unsqueeze", g.case("Squeeze", x, axes=[1]), axes=[0, 4])
    g.case("ReduceSum", x, axes=[2])
    g.case("TopK", x, k=2, results=2)
    g.case("Scatter", x, g.integers(0, 2, 1, 1, 4, 6), g.floats(1, 1, 4, 6))
    for kind in ("Softmax", "LogSoftmax", "Hardmax"):
        g.case(kind, x, axis=2)
    for mode in ("nearest", "linear"):
        g.case("Upsample", x, [1.0, 1.0, 2.0, 1.5], mode=mode)
    check(ingot, g)


def test_opset_6_broadcasts_at_an_axis(ingot):
    g = Graph(6)
    x, y = g.floats(2, 3, 3), g.floats(3)
    g.case("Sub", x, y, broadcast=1, axis=1)
    g.case("PRelu", x, y)
    a, b = g.feeds[x], g.feeds[y][:, None]
    check(ingot, g, oracle=lambda model, feeds: [a - b, np.where(a < 0, a * b, a)])


def test_feature_extraction(ingot):
    g = Graph()
    x = g.floats(2, 5)
    g.case("ai.onnx.ml.ArrayFeatureExtractor", x, g.input([4, 0]))
    g.case("ai.onnx.ml.Binarizer", x, threshold=0.3)
    g.case("ai.onnx.ml.Scaler", x, offset=g.normal(5), scale=g.normal(5))
    tokens = g.input(g.integers(0, 3, 2, 9))
    pool = {"pool_int64s": [0, 2, 0, 1, 2, 2, 1, 0], "ngram_counts": [0, 2], "ngram_indexes": [0, 1, 2, 3, 4]}
    for mode, shortest in (("TF", 2), ("IDF", 1), ("TFIDF", 1)):
        lengths = {"min_gram_length": shortest, "max_gram_length": 2, "max_skip_count": 2}
        g.case("TfIdfVectorizer", tokens, mode=mode, weights=g.normal(5), **lengths, **pool)
    check(ingot, g)
