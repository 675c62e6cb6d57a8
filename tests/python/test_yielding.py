"""`--yield-every`, as a user meets it."""

import re

import numpy as np
import pytest
from boards import run_firmware
from c_programs import tool
from onnx_models import Graph, assert_same, run_onnxruntime

TARGET = "cortex-m4"
INTERVAL = 50000
YIELDING = ["--yield-every", INTERVAL]


@pytest.fixture(scope="module")
def network():
    """Each layer takes many intervals, and so does one row of the second and the third."""
    g = Graph()
    x = g.op("Relu", g.op("Conv", g.input(g.normal(1, 2, 23, 16), "x"), g.normal(32, 2, 3, 3), pads=[1] * 4))
    x = g.op("MaxPool", g.op("Conv", x, g.normal(32, 32, 1, 1) / 8), kernel_shape=[4, 4], strides=[4, 4])
    return g.output(g.op("MatMul", g.op("Flatten", x), g.normal(640, 60) / 32, results=["y"]))


@pytest.fixture(scope="module")
def expected(ingot, network):
    (y,) = ingot.run(network.model(), network.feeds, target=TARGET)
    assert_same(y, run_onnxruntime(network.model(), network.feeds)[0])
    return y


def regions_of(manifest):
    return manifest["memory"]["mutable"], manifest["memory"]["activations"]


FIRMWARE = r"""
#define SYSTICK ((volatile uint32_t *)0xE000E010)
static uint32_t since, longest;
static int calls, stopAt = -1;

static void lap(void) {
  const uint32_t ticks = (since - SYSTICK[2]) & 0xFFFFFF;
  if (ticks > longest) longest = ticks;
  since = SYSTICK[2];
}

int model_yield(void) {
  lap();
  return calls++ == stopAt ? -5 : 0;
}

static int infer(uint8_t *io, uint8_t *activations) {
  memcpy(io + MODEL_x, x, sizeof x);
  calls = 0;
  since = SYSTICK[2];
  const int status = model(weights, io, activations);
  lap();
  return status;
}

static void test(void) {
  uint8_t *io = guarded(MODEL_MUTABLE_MEM_SIZE, MODEL_MEM_ALIGN);
  uint8_t *activations = guarded(MODEL_ACTIVATIONS_MEM_SIZE, MODEL_MEM_ALIGN);
  SYSTICK[1] = 0xFFFFFF;
  SYSTICK[0] = 5;
  for (stopAt = 0; stopAt < 60; stopAt += 7) CHECK(infer(io, activations) == -5 && calls == stopAt + 1);
  stopAt = -1;
  longest = 0;
  CHECK(infer(io, activations) == 0 && memcmp(io + MODEL_y, y, sizeof y) == 0);
  FILE *file = fopen("counts.txt", "w");
  fprintf(file, "%d %d", calls, (int)longest);
  fclose(file);
}
"""


@pytest.mark.parametrize("flags", [[], ["--optimize", "ram"]], ids=str)
def test_firmware_gets_its_turns_and_can_abandon(ingot, network, expected, flags):
    _, plain = ingot.compile(network.model(), target=TARGET, flags=flags)
    folder, manifest = ingot.compile(network.model(), target=TARGET, flags=flags + YIELDING)
    assert regions_of(manifest) == regions_of(plain)
    assert (manifest["hooks"], manifest["yield_every"]) == (["model_yield"], INTERVAL)
    run_firmware(folder, FIRMWARE, x=network.feeds["x"], y=expected)

    # Again with a clock that counts instructions: each takes 64 ns, and a tick is 40.
    board = ["-M", "mps2-an386", "-display", "none", "-monitor", "none", "-serial", "none", "-semihosting"]
    tool("qemu-system-arm", *board, "-icount", "shift=6", "-kernel", "firmware", cwd=folder)
    calls, ticks = map(int, (folder / "counts.txt").read_text().split())
    instructions = ticks * 40 / 64
    assert INTERVAL / 4 < instructions <= INTERVAL
    assert calls < 2 * 5 * manifest["macs"] / INTERVAL


@pytest.mark.parametrize("flags", [[], ["--input-rows", "x", "--optimize", "ram"]], ids=str)
def test_run_verify_and_profile(ingot, network, expected, flags):
    assert_same(ingot.run(network.model(), network.feeds, flags=flags + YIELDING)[0], expected)
    arguments = [ingot.file(network.model()), "--target", TARGET, *flags, *YIELDING]
    assert "agrees" in ingot.call("verify", *arguments).stdout
    assert "matmul" in ingot.call("profile", *arguments).stdout


def test_an_impossible_interval_names_one_that_works(ingot, network, expected):
    message = ingot.refusal(network.model(), flags=["--target", TARGET, "--yield-every", 100])
    assert "cannot be divided further" in message
    least = int(re.search(r"--yield-every (\d+)", message)[1])
    assert least <= INTERVAL
    (actual,) = ingot.run(network.model(), network.feeds, target=TARGET, flags=["--yield-every", least])
    np.testing.assert_array_equal(actual, expected)


def test_layers_without_rows_are_divided_too(ingot):
    g = Graph()
    x = g.op("Transpose", g.floats(1, 2, 20, 64), perm=[0, 3, 1, 2])
    depthwise = g.op("Conv", x, g.normal(64, 1, 3, 3), pads=[1] * 4, group=64)
    g.case("GlobalAveragePool", depthwise)
    g.case("TopK", g.floats(100, 30), [2], results=2)
    g.case("Softmax", g.floats(40, 12))
    g.case("Tanh", g.floats(1, 1009))
    flags = ["--yield-every", 15000]
    listing = ingot.call("compile", ingot.file(g.model()), "--target", TARGET, *flags, "--dump", "program").stdout
    for kernel in ("depthwise", "reduce", "top_k", "softmax", "map"):
        assert listing.count(f"= {kernel}") > 1, kernel
    plain = ingot.run(g.model(), g.feeds, target=TARGET)
    for actual, wanted in zip(ingot.run(g.model(), g.feeds, target=TARGET, flags=flags), plain, strict=True):
        np.testing.assert_array_equal(actual, wanted)


def test_the_wrapper_starts_again_after_an_abandoned_inference(ingot):
    g = Graph()
    total = g.op("Add", g.input(g.normal(64, 16), "total"), g.input(np.ones((64, 16), np.float32), "x"))
    g.output(g.op("Identity", total, results=["next"]), g.op("Mul", total, total, results=["y"]))
    flags = ["--state", "total=next", "--wrapper", "--yield-every", 1000]
    folder, _ = ingot.compile(g.model(), target=TARGET, flags=flags)
    source = r"""
#include "model_instance.h"
static int patience;
int model_yield(void) { return patience-- == 0 ? 9 : 0; }

static void expectAll(float value) {
  patience = -1;
  CHECK(model_run() == 0);
  for (int i = 0; i < MODEL_y_ELEMENTS; ++i) CHECK(model_output[i] == value);
}

static void test(void) {
  for (int i = 0; i < MODEL_x_ELEMENTS; ++i) model_input[i] = 1;
  expectAll(1);
  expectAll(4);
  patience = 2;
  CHECK(model_run() == 9);
  expectAll(1);
}
"""
    run_firmware(folder, source, sources=["model_instance.c"], weights=b"none")


def test_threads_are_refused(ingot, network):
    assert "--threads" in ingot.refusal(network.model(), flags=["--threads", 2, *YIELDING], status=2)
