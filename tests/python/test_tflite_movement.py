"""Shapes, rearrangements, slices, indexing and resizing."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from tflite_writer import F32, I8, I32, I64, U8, Format, Model, each_format


def test_shapes(ingot):
    m = Model()
    x = m.input(F32, [2, 1, 3, 1, 4])
    shape = m.case("SHAPE", [x], I32, outType=schema.TensorType.INT32)
    m.case("RANK", [x], I32)
    last = m.op("STRIDED_SLICE", [shape, [-1], [0], [1]], shrinkAxisMask=1)
    m.case("RESHAPE", [x, m.op("PACK", [last, -1], valuesCount=2)])
    m.case("RESHAPE", [x], newShape=[6, -1])
    m.case("RESHAPE", [m.input(F32, [1, 1])], newShape=[0])
    m.case("SQUEEZE", [x], squeezeDims=[])
    m.case("SQUEEZE", [x], squeezeDims=[-2])
    m.case("EXPAND_DIMS", [x, -1])
    m.case("BROADCAST_TO", [x, m.op("BROADCAST_ARGS", [shape, [2, 1, 5, 1, 2, 1]])])
    m.case("FILL", [[2, 3], m.input(F32, [])], F32)
    m.case("ZEROS_LIKE", [x])
    m.case("RANGE", [9, -4, -3])
    m.case("RANGE", [m.constant(value, F32) for value in (0.5, 2.1, 0.25)])
    m.check(ingot)


@each_format([F32, I8])
def test_rearranging(ingot, format):
    m = Model()
    x = m.input(format, [2, 4, 6, 12])
    m.case("TRANSPOSE", [x, [3, 0, -2, 1]])
    m.case("REVERSE_V2", [x, [1, 2]])
    m.case("TILE", [m.input(format, [2, 1, 3]), [2, 3, 1]])
    m.case("CONCATENATION", [x, m.input(format, [2, 4, 1, 12]), x], axis=-2)
    m.case("PACK", [x, m.input(format, x.shape)], valuesCount=2, axis=-1)
    m.case("UNPACK", [m.input(format, [3, 2, 5])], [format] * 2, num=2, axis=1)
    m.case("SPLIT", [-1, x], [format] * 3, numSplits=3)
    m.case("SPLIT_V", [x, [1, -1, 2], 2], [format] * 3, numSplits=3)
    m.case("DEPTH_TO_SPACE", [x], blockSize=2)
    m.case("SPACE_TO_DEPTH", [x], blockSize=2)
    m.case("SPACE_TO_BATCH_ND", [x, [3, 2], [[1, 1], [0, 2]]])
    m.case("SPACE_TO_BATCH_ND", [m.input(format, [2, 5, 3]), [2], [[0, 1]]])
    m.case("BATCH_TO_SPACE_ND", [m.input(format, [12, 2, 3, 2]), [2, 3], [[1, 0], [2, 1]]])
    margins = [[1, 0], [0, 0], [2, 3], [0, 1]]
    m.case("PAD", [x, margins])
    m.case("PADV2", [x, m.constant(margins, I64), m.weights(format, [])])
    m.case("PADV2", [x, margins, m.input(format, [1])])
    for mode in (0, 1):
        m.case("MIRROR_PAD", [x, margins], mode=mode)
    if format == I8:
        m.case("CONCATENATION", [m.input(U8, [3, 20]), m.input(U8.scaled(1.7, -30), [3, 50])], axis=1)
    m.check(ingot)


def test_slices(ingot):
    m = Model()
    x = m.input(I8, [4, 5, 6])
    m.case("SLICE", [x, [1, 0, 2], [2, -1, 3]])
    m.case("SLICE", [x, m.given(I32, [2, 0, 1]), [2, 5, 3]])
    for begin, end, strides, masks in [
        ([1, -1, 0], [9, 0, -1], [2, -2, 3], {"beginMask": 0}),
        ([0, 3, -20], [0, 0, 20], [-1, -1, 1], {"beginMask": 1, "endMask": 3}),
        ([-2, 1], [0, 4], [1, 1], {"shrinkAxisMask": 1}),
        ([1, 0, 0, 2], [3, 0, 0, 5], [1, 1, 1, 2], {"ellipsisMask": 2, "newAxisMask": 4}),
        ([1, 2, 0], [2, 2, 3], [1, 1, 1], {"offset": True}),
        ([3, 0, 0], [1, 5, 6], [1, 1, 1], {"beginMask": 0}),
        (
            m.given(I32, [0, -2, 0]),
            m.given(I32, [0, -1, 0]),
            [1, 1, 1],
            {"beginMask": 5, "endMask": 5, "shrinkAxisMask": 2},
        ),
    ]:
        m.case("STRIDED_SLICE", [x, begin, end, strides], **masks)
    for shape, start in [([1, 5, 6], [2, 0, 0]), ([2, 2, 3], [7, -1, 2]), ([4, 5, 6], [1, 1, 1])]:
        m.case("DYNAMIC_UPDATE_SLICE", [x, m.input(I8, shape), m.given(I32, start)])
    m.check(ingot)


def test_indexing(ingot):
    m = Model()
    x = m.input(F32, [3, 4, 5])
    m.case("GATHER", [x, m.input(I32, [2, 2], 0, 3)], axis=1)
    m.case("GATHER", [x, m.input(I64, [3, 2], 0, 4)], axis=-1, batchDims=1)
    m.case("GATHER", [x, 2], axis=0)
    m.case("GATHER_ND", [x, m.input(I32, [2, 3, 2], 0, 2)])
    m.case("SCATTER_ND", [m.input(I32, [7, 2], 0, 1), m.input(F32, [7, 3]), [2, 3, 3]], F32)
    m.case(
        "SPARSE_TO_DENSE",
        [m.given(I32, [[0, 1], [2, 0]]), [3, 2], m.input(F32, [2]), m.input(F32, [])],
        F32,
        validateIndices=False,
    )
    rows = m.input(I32, [6], 0, 2)
    for format in (F32, Format("int8", 0.1), Format("int8", (0.1, 0.2, 0.3)), Format("int4", 0.1)):
        m.case("EMBEDDING_LOOKUP", [rows, m.weights(format, [3, 8])], F32)
    for axis in (0, -1):
        m.case("ONE_HOT", [m.input(I32, [2, 3], -1, 4), 4, m.input(F32, []), m.weights(F32, [])], F32, axis=axis)
    for kind in ("SUM", "PROD", "MAX", "MIN"):
        m.case(
            f"UNSORTED_SEGMENT_{kind}", [x, m.given(I32, [2, -1, 2]), 3], tolerance=1e-44 if kind[0] == "M" else None
        )
    m.case("REVERSE_SEQUENCE", [x, m.given(I32, [3, 0, 1, 2, 3])], seqDim=0, batchDim=2)
    m.case("MATRIX_DIAG", [x])
    m.case("MATRIX_SET_DIAG", [m.input(F32, [2, 4, 3]), m.input(F32, [2, 3])])
    m.check(ingot)


@pytest.mark.parametrize("coordinates", [[0, 4], [1, -1]])
def test_a_coordinate_beyond_its_axis_fails_the_inference(ingot, coordinates, tmp_path):
    """Both would stand for a position inside the data."""
    m = Model()
    m.case("GATHER_ND", [m.weights(F32, [3, 4]), m.given(I32, [coordinates])])
    np.save(tmp_path / "coordinates.npy", m.steps[0][0])
    assert "index" in ingot.call("run", ingot.file(m), "--input", tmp_path / "coordinates.npy", status=1).stderr


@each_format()
def test_resizing(ingot, format):
    """uint8 is interpolated in float, where a fused multiply-add can tip a tie."""
    m = Model()
    x = m.input(format, [2, 4, 5, 3])
    for size, corners, centers in [([8, 10], False, True), ([3, 13], True, False), ([7, 2], False, False)]:
        m.case(
            "RESIZE_BILINEAR",
            [x, size],
            tolerance=1 if format == U8 else None,
            alignCorners=corners,
            halfPixelCenters=centers,
        )
        m.case("RESIZE_NEAREST_NEIGHBOR", [x, size], alignCorners=corners, halfPixelCenters=centers)
    m.check(ingot)


def test_nearest_resizing_takes_the_exact_index(ingot):
    """Output 23 of 46 lies just on input 7 of 14, and in float32 just before it."""
    m = Model()
    m.case("RESIZE_NEAREST_NEIGHBOR", [m.input(F32, [1, 14, 1, 1]), [46, 1]])
    m.check(ingot, [[step[0][:, np.arange(46) * 14 // 46]] for step in m.steps])
