"""Operators whose inputs decide addresses or trips, on hostile values and with guard pages around the regions."""

from pathlib import Path

import numpy as np
import pytest
from c_programs import tool
from flatbuffers import flexbuffers
from onnx_models import Graph
from tflite_writer import F32, I8, I16, I32, Model

DRIVER = Path(__file__).resolve().parents[1] / "kernels" / "guarded" / "process.c"
ARM = ["arm-none-eabi-gcc", "-mthumb", "-ffreestanding", "-nostartfiles"]
PLATFORMS = {
    "host": (["gcc"], []),
    "cortex-m4": ([*ARM, "-mcpu=cortex-m4", "-mfloat-abi=hard"], ["qemu-arm", "-cpu", "max"]),
}
PAGE, GUARD = 4096, 65536


def sampling():
    g = Graph(opset=22)
    image = g.floats(1, 2, 5, 6)
    for mode, padding in [("linear", "zeros"), ("nearest", "border"), ("cubic", "reflection")]:
        g.case("GridSample", image, g.floats(1, 2, 3, 2), mode=mode, padding_mode=padding)
    g.case("RoiAlign", image, g.floats(2, 4), np.zeros(2, np.int64), output_height=2, output_width=2, sampling_ratio=2)
    g.case("DeformConv", image, g.normal(2, 2, 2, 2), g.floats(1, 8, 4, 5))
    g.case("OneHot", g.floats(5), 4, [0.0, 1.0])
    g.case("DynamicQuantizeLinear", image, results=3)
    return g.model()


def counted_loop():
    g, body = Graph(), Graph()
    trip, goes_on = body.parameter(np.int64, []), body.parameter(bool, [])
    total = body.parameter(np.float32, [3])
    body.output(body.op("Identity", goes_on), body.op("Add", total, body.op("Gather", g.floats(4, 3), trip)))
    g.case("Loop", g.input(np.int64(0)), True, g.floats(3), body=body.graph())
    return g.model()


def moving_slice():
    g = Graph()
    start = g.input(np.zeros(1, np.int64))
    g.case("Slice", g.floats(4, 6), start, g.op("Add", start, [2]), [1])
    return g.model()


def indexed(kind, *operands, **attributes):
    """Each has a model of its own, since the first bad index ends an inference. A shape stands for float inputs."""

    def build():
        g = Graph()
        g.case(kind, *(g.floats(*x) if isinstance(x, tuple) else g.input(x) for x in operands), **attributes)
        return g.model()

    return build


def detection():
    m = Model()
    options = {"max_detections": 4, "max_classes_per_detection": 1, "detections_per_class": 2, "num_classes": 2}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.3} | {f"{x}_scale": 5.0 for x in "xyhw"}
    for regular in (False, True):
        inputs = [m.input(F32, [1, 9, 4]), m.input(F32, [1, 9, 3]), m.weights(F32, [9, 4], 0.5, 2)]
        custom = flexbuffers.Dumps(options | {"use_regular_nms": regular})
        m.case("TFLite_Detection_PostProcess", inputs, [F32] * 4, custom=custom)
    thresholds = [m.input(F32, []), m.input(F32, [])]
    m.case("NON_MAX_SUPPRESSION_V4", [m.input(F32, [9, 4]), m.input(F32, [9]), 4, *thresholds], [I32, I32])
    return bytes(m)


def tflite_arithmetic():
    m = Model()
    for name in ("DIV", "FLOOR_DIV", "FLOOR_MOD", "RIGHT_SHIFT"):
        m.case(name, [m.input(I32, [9]), m.input(I32, [9])])
    m.case("DIV", [m.input(I8, [9]), m.input(I8, [9])])
    m.case("QUANTIZE", [m.input(F32, [9])], I16)
    m.case("RSQRT", [m.input(I8, [9])])
    m.case("DYNAMIC_UPDATE_SLICE", [m.input(F32, [4, 5]), m.input(F32, [2, 2]), m.input(I32, [2])])
    return bytes(m)


def zeros(*shape):
    return np.zeros(shape, np.int64)


# Each with whether some inputs make it fail.
MODELS = {
    "sampling": (sampling, False),
    "detection": (detection, False),
    "tflite arithmetic": (tflite_arithmetic, False),
    "counted loop": (counted_loop, True),
    "moving slice": (moving_slice, True),
    "GatherND": (indexed("GatherND", (3, 4, 2), zeros(1, 2)), True),
    "ScatterElements": (indexed("ScatterElements", (3, 4), zeros(1, 2), (1, 2), axis=1), True),
    "MaxUnpool": (indexed("MaxUnpool", (1, 1, 2), zeros(1, 1, 2), kernel_shape=[2], strides=[2]), True),
}


def hostile(random, dtype, shape):
    """Half of the tensors are tame, so that the others get past the first check."""
    if random.random() < 0.5:
        return random.integers(0, 2, shape).astype(dtype)
    if dtype.kind == "f":
        return random.choice(
            np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 2**31, -1e10, 1e-40, 0, 0.5], dtype), shape
        )
    limits = np.iinfo(dtype)
    return random.choice(np.array([limits.min, limits.max, limits.max // 2 + 1, -1, 0, 5, 33], dtype), shape)


def guarded_image(manifest, weights, random):
    """As guarded/image.h describes it. Each region begins or ends at a guard."""
    sizes = [manifest["memory"][region] for region in ("constants", "mutable", "activations")]
    offsets, end = [], 2 * GUARD
    for size in sizes:
        offsets.append(end + -size % PAGE * random.integers(2))
        end += size + -size % PAGE + GUARD
    image = np.full(end, 0xFF, np.uint8)
    spans = [word for i in range(3) for word in (offsets[i], sizes[i], i > 0)]
    np.ndarray(15, np.int32, image)[:] = [end, *offsets, -1, 3, *spans]
    image[offsets[0] :][: len(weights)] = weights
    for tensor in manifest["inputs"]:
        place = np.ndarray(tensor["shape"], tensor["dtype"], image, offsets[1] + tensor["offset"])
        place[...] = hostile(random, place.dtype, place.shape)
    return image


@pytest.mark.parametrize("target", PLATFORMS)
@pytest.mark.parametrize("name", MODELS)
def test_a_bundle_stays_inside_its_regions(ingot, name, target):
    (build, can_fail), (compiler, emulator) = MODELS[name], PLATFORMS[target]
    folder, manifest = ingot.compile(build(), target=target)
    tool(*compiler, "-O1", DRIVER, "model.o", "-lm", "-o", "program", cwd=folder)
    weights, random = np.fromfile(folder / "model.weights.bin", np.uint8), np.random.default_rng(0)
    statuses = set()
    for _ in range(16):
        guarded_image(manifest, weights, random).tofile(folder / "image.bin")
        tool(*emulator, "./program", cwd=folder)
        statuses.add(int(np.fromfile(folder / "image.bin", np.int32, 5)[4]))
    assert statuses == ({0, 1} if can_fail else {0})
