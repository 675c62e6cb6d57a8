"""Non-maximum suppression."""

import numpy as np
import pytest
from flatbuffers import flexbuffers
from tflite_writer import F32, I32, U8, Model, difference, each_format


def detector(format, regular, classes_per_box):
    """The model, and each step's outputs."""
    m = Model(steps=3)
    boxes, slots = 40, 12
    options = {
        "max_detections": slots,
        "max_classes_per_detection": classes_per_box,
        "detections_per_class": 5,
        "use_regular_nms": regular,
        "nms_score_threshold": 3.0,
        "nms_iou_threshold": 0.3,
        "num_classes": 3,
        "y_scale": 10.0,
        "x_scale": 9.0,
        "h_scale": 5.0,
        "w_scale": 6.0,
    }
    anchors = m.weights(F32, [boxes, 4], 0.5, 2) if format == F32 else m.weights(U8, [boxes, 4], 135, 170)
    # Distinct scores, since the reference orders equal classes arbitrarily. Later steps have fewer above the threshold.
    ranks = [m.generator.permutation(boxes * 4).reshape(1, boxes, 4) + offset for offset in (90, 48, 0)]
    scores = m.given(format, *(rank if format == U8 else (rank - U8.zero) * U8.scale for rank in ranks))
    m.case(
        "TFLite_Detection_PostProcess",
        [m.input(format, [1, boxes, 4]), scores, anchors],
        [F32] * 4,
        custom=flexbuffers.Dumps(options),
    )
    expected = m.reference()
    counts = [int(step[3][0]) for step in expected]
    assert counts[0] > counts[1] > counts[2] == 0
    for count, step in zip(counts, expected, strict=True):
        for output in step[:3]:
            output[:, count * classes_per_box :] = 0  # The reference leaves these as they were.
    return m, expected


@each_format([F32, U8])
@pytest.mark.parametrize(("regular", "classes_per_box"), [(False, 1), (False, 2), (True, 1)])
def test_detection_head(ingot, format, regular, classes_per_box):
    m, expected = detector(format, regular, classes_per_box)
    m.check(ingot, expected)


def test_model_compiler_gives_classes_and_count_as_integers(glow):
    m, ((boxes, classes, scores, count), *_) = detector(F32, regular=False, classes_per_box=1)
    glow.compile(m)
    names = list(glow.offsets())
    want = dict(zip(names[2:], [boxes, classes.astype(np.int32), scores, count.astype(np.int32)], strict=True))
    got = glow.outputs(dict(zip(names[:2], m.steps[0], strict=True)), want)
    assert not any(difference(got[name], array, None) for name, array in want.items())


def test_non_max_suppression(ingot):
    m = Model(steps=2)
    inputs = [m.input(F32, [30, 4]), m.input(F32, [30]), 9, m.constant(0.2, F32), m.given(F32, -1, 3.5)]
    m.case("NON_MAX_SUPPRESSION_V4", inputs, [I32, I32])
    m.case("NON_MAX_SUPPRESSION_V5", [*inputs, m.constant(0, F32)], [I32, F32, I32])
    results = m.check(ingot)
    assert np.all(results[0][1] > results[1][1])
