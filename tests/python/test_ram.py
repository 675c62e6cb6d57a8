"""`--optimize ram` and `--ram-limit`, as a user meets them."""

import re

import numpy as np
import pytest
from onnx_models import Graph, assert_same, run_onnxruntime

TARGET = "cortex-m4"


@pytest.fixture(scope="module")
def network():
    """Its widest tensor takes 36 KB, ten times as much as its input."""
    g = Graph()
    wide = g.op("Conv", g.floats(1, 2, 24, 16), g.normal(24, 2, 3, 3), pads=[1, 1, 1, 1], name="widen")
    wide = g.op("Relu", wide, name="widen_relu")
    return g.output(g.op("Conv", wide, g.normal(2, 24, 3, 3), strides=[2, 2], pads=[0, 0, 1, 1], name="narrow"))


def ram_of(manifest):
    return sum(manifest["memory"][part] for part in ("mutable", "activations", "stack"))


def test_least_ram_gives_the_same_bits(ingot, network):
    model = network.model()
    _, fastest = ingot.compile(model, target=TARGET, flags=["--ram-limit", "1M"])
    _, plain = ingot.compile(model, target=TARGET)
    _, small = ingot.compile(model, target=TARGET, flags=["--optimize", "ram"])
    assert ram_of(small) < ram_of(plain) < ram_of(fastest) * 0.75
    assert plain["inputs_survive"]
    assert not small["inputs_survive"]

    (expected,) = ingot.run(model, network.feeds, target=TARGET)
    (actual,) = ingot.run(model, network.feeds, target=TARGET, flags=["--optimize", "ram"])
    assert_same(expected, run_onnxruntime(model, network.feeds)[0])
    np.testing.assert_array_equal(actual, expected)


def test_the_default_saving_is_cheap(ingot, network):
    def cycles(*flags):
        profile = ingot.facts("profile", ingot.file(network.model()), "--target", TARGET, *flags)
        return sum(layer["modelled_cycles"] for layer in profile["layers"])

    assert cycles() < 1.03 * cycles("--ram-limit", "1M")


def test_a_limit_counts_the_stack(ingot, network):
    _, loose = ingot.compile(network.model(), target=TARGET, flags=["--ram-limit", "1M"])
    limit = ram_of(loose) - 1
    _, tight = ingot.compile(network.model(), target=TARGET, flags=["--ram-limit", limit])
    assert ram_of(tight) <= limit


def test_an_impossible_limit_names_one_that_works(ingot, network):
    message = ingot.refusal(network.model(), flags=["--target", TARGET, "--ram-limit", "2K"])
    assert "2048" in message
    assert "widen" in message
    least = int(re.search(r"--ram-limit (\d+)", message)[1])
    _, manifest = ingot.compile(network.model(), target=TARGET, flags=["--ram-limit", least])
    assert ram_of(manifest) <= least


def test_a_limit_must_be_a_size(ingot, network):
    assert "--ram-limit" in ingot.refusal(network.model(), flags=["--ram-limit", "plenty"], status=2)


def test_profile_and_verify_see_through_row_loops(ingot, network):
    file = ingot.file(network.model())
    flags = ["--target", TARGET, "--optimize", "ram"]
    assert "repeat" in ingot.call("compile", file, "--dump", "program", *flags).stdout
    assert "agrees" in ingot.call("verify", file, *flags).stdout
    profile = ingot.call("profile", file, *flags).stdout
    assert "widen" in profile
    assert "narrow" in profile
