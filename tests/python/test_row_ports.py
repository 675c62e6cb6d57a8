"""`--input-rows` and `--output-rows`, as a user meets them."""

import numpy as np
import pytest
from boards import run_firmware
from onnx_models import Graph, assert_same, run_onnxruntime

TARGET = "cortex-m4"
BY_ROWS = ["--input-rows", "frame", "--output-rows", "mask"]


@pytest.fixture(scope="module")
def network():
    """From a picture with its channels first to a mask of half its size, and a gain that is not by rows."""
    g = Graph()
    gain = g.input(g.normal(1, 1, 1, 1), "gain")
    x = g.op("Conv", g.input(g.normal(1, 3, 60, 20), "frame"), g.normal(4, 3, 3, 3), pads=[1] * 4, strides=[2, 2])
    x = g.op("Mul", g.op("Relu", x), gain)
    return g.output(g.op("Conv", x, g.normal(5, 4, 3, 3), pads=[1] * 4, results=["mask"]))


@pytest.fixture(scope="module")
def expected(ingot, network):
    (mask,) = ingot.run(network.model(), network.feeds, target=TARGET)
    assert_same(mask, run_onnxruntime(network.model(), network.feeds)[0])
    return mask


def regions_of(manifest):
    return manifest["memory"]["mutable"] + manifest["memory"]["activations"]


def rows_of(picture):
    return picture.transpose(2, 0, 1, 3)


CAMERA = r"""
static int nextIn, nextOut, failAt = -1;

int model_read_rows(int input, int first, int count, void *rows) {
  CHECK(input == MODEL_frame_INDEX && first == nextIn && count > 0 && count <= MODEL_frame_ROWS_AT_ONCE);
  if (first <= failAt && failAt < first + count) return 77;
  nextIn += count;
  memcpy(rows, frame + first * MODEL_frame_ROW_BYTES, count * MODEL_frame_ROW_BYTES);
  return 0;
}

int model_write_rows(int output, int first, int count, const void *rows) {
  CHECK(output == MODEL_mask_INDEX && first == nextOut && count > 0 && count <= MODEL_mask_ROWS_AT_ONCE);
  CHECK(memcmp(rows, mask + first * MODEL_mask_ROW_BYTES, count * MODEL_mask_ROW_BYTES) == 0);
  nextOut += count;
  return 0;
}

static void checkInferences(int (*infer)(void)) {
  failAt = 31;
  CHECK(infer() == 77 && nextIn <= failAt && nextOut < MODEL_mask_ROWS);
  failAt = -1;
  nextIn = nextOut = 0;
  CHECK(infer() == 0 && nextIn == MODEL_frame_ROWS && nextOut == MODEL_mask_ROWS);
}
"""

IN_GUARDED_REGIONS = r"""
#if defined(MODEL_frame) || defined(MODEL_mask)
#error a port by rows has no offset
#endif
static uint8_t *io, *activations;

static int infer(void) {
  memcpy(io + MODEL_gain, gain, sizeof gain);
  return model(weights, io, activations);
}

static void test(void) {
  io = guarded(MODEL_MUTABLE_MEM_SIZE, MODEL_MEM_ALIGN);
  activations = guarded(MODEL_ACTIVATIONS_MEM_SIZE, MODEL_MEM_ALIGN);
  checkInferences(infer);
}
"""

IN_THE_WRAPPER = r"""
#include "model_instance.h"

static int infer(void) {
  memcpy(model_input_gain, gain, sizeof gain);
  return model_run();
}

static void test(void) { checkInferences(infer); }
"""


@pytest.mark.parametrize("flags", [[], ["--optimize", "ram"], ["--ram-limit", "6K"], ["--wrapper"]], ids=str)
def test_firmware_gives_and_takes_rows(ingot, network, expected, flags):
    folder, manifest = ingot.compile(network.model(), target=TARGET, flags=BY_ROWS + flags)
    frame = network.feeds["frame"]
    assert regions_of(manifest) < frame.nbytes * (0.2 if "ram" in flags else 0.6)
    assert [port.get("row_axis") for port in manifest["inputs"] + manifest["outputs"]] == [None, 2, 2]
    assert manifest["hooks"] == ["model_read_rows", "model_write_rows"]
    wraps = "--wrapper" in flags
    run_firmware(
        folder,
        CAMERA + (IN_THE_WRAPPER if wraps else IN_GUARDED_REGIONS),
        sources=["model_instance.c"] * wraps,
        frame=rows_of(frame),
        mask=rows_of(expected),
        gain=network.feeds["gain"],
    )


@pytest.mark.parametrize("target", ["host", TARGET, "rv32imc", "wasm32"])
def test_run_supplies_the_rows(ingot, network, expected, target):
    assert_same(ingot.run(network.model(), network.feeds, target=target, flags=BY_ROWS)[0], expected)


def test_a_finished_bundle_runs(ingot, network, expected):
    import ingot as package

    folder, _ = ingot.compile(network.model(), flags=[*BY_ROWS, "--embed-weights", "--yield-every", 100000])
    assert_same(package.load_bundle(folder)(**network.feeds), expected)


def test_profile_and_verify(ingot, network):
    flags = [ingot.file(network.model()), "--target", TARGET, *BY_ROWS]
    assert "agrees" in ingot.call("verify", *flags).stdout
    profile = ingot.call("profile", *flags).stdout
    assert "read rows" in profile
    assert "write rows" in profile


def test_a_flat_input_goes_by_the_rows_of_its_first_layer(ingot):
    g = Graph()
    image = g.op("Reshape", g.input(g.normal(1, 1600), "x"), [1, 1, 40, 40])
    g.output(g.op("Conv", image, g.normal(1, 1, 4, 4), strides=[4, 4]))
    _, manifest = ingot.compile(g.model(), target=TARGET, flags=["--input-rows", "x"])
    assert manifest["inputs"][0]["row_axis"] == 1
    assert manifest["inputs"][0]["rows_at_once"] % 40 == 0
    assert regions_of(manifest) < 1600 * 4 / 2
    (actual,) = ingot.run(g.model(), g.feeds, flags=["--input-rows", "x"])
    assert_same(actual, run_onnxruntime(g.model(), g.feeds)[0])


def test_a_port_that_cannot_go_by_rows_is_right_and_noted(ingot, tmp_path):
    g = Graph()
    x = g.input(g.normal(40, 6), "x")
    g.input(g.normal(3, 2), "unused")
    g.output(g.op("CumSum", x, np.int64(0), reverse=1, results=["y"]), g.op("Identity", x, results=["same"]))
    flags = ["--input-rows", "x", "--input-rows", "unused", "--output-rows", "y", "--output-rows", "same"]
    for actual, wanted in zip(
        ingot.run(g.model(), g.feeds, flags=flags), run_onnxruntime(g.model(), g.feeds), strict=True
    ):
        assert_same(actual, wanted)
    notes = ingot.call("compile", ingot.file(g.model()), "-o", tmp_path, *flags).stderr
    assert "all of 'x' is in RAM" in notes
    assert "all of 'y' is in RAM" in notes


def test_each_entry_has_its_own_hooks(ingot, network, tmp_path):
    file = ingot.file(network.model())
    entries = ["--name", "both", "--entry", f"a={file}", "--entry", f"b={file}", "--api", "dynamic", "-g", "--report"]
    ingot.call("compile", *entries, "-o", tmp_path, "--input-rows", "frame")
    header = (tmp_path / "both.h").read_text()
    assert "int a_read_rows(" in header
    assert "int b_read_rows(" in header
    assert header.count("Along axis 2 it has 60 rows of 240 bytes") == 2


def test_an_updatable_header_describes_the_rows_too(ingot, network):
    folder, _ = ingot.compile(network.model(), flags=["--api", "dynamic", "--updatable", "--input-rows", "frame"])
    header = (folder / "model.h").read_text()
    assert "Its index is 1. Along axis 2 it has 60 rows of 240 bytes" in header
    assert 'Its symbol is "frame"' not in header


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--input-rows", "frme"], "did you mean 'frame'"),
        (["--input-rows", "mask"], "there is no input 'mask'"),
        (["--output-rows", "frame"], "there is no output 'frame'"),
    ],
)
def test_mistakes(ingot, network, flags, words):
    assert words in ingot.refusal(network.model(), flags=flags, status=2)


def test_a_scalar_has_no_rows(ingot):
    g = Graph()
    g.output(g.op("Neg", g.input(np.float32(1), "x")))
    assert "has no rows" in ingot.refusal(g.model(), flags=["--input-rows", "x"], status=2)
